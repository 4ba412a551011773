/* Hooks for a bare core in Unicorn. engines/bare/state.py mirrors `struct bare`.

   Time and coverage go by halfwords and by whole translated blocks, which is what makes it fast. */
#include <string.h>

#include "core.h"

enum { MOST_EDITS = 8, MOST_PAGES = 8192, MOST_READINGS = 256, LARGEST_PAGE = 4096 };
enum {
    FAILING = 20,  /* halfwords that only a failing run is likely to need */
    PATIENCE = 4,  /* how many times as long a run may take as it took to reach its newest code */
    REWARD = 8000, /* the time that it gets besides, for each halfword that is new */
};
enum { SYS_EXIT = 0x18, SYS_EXIT_EXTENDED = 0x20 };

enum bare_ending { ASLEEP, OUT_OF_TIME, STOPPED, FAULTED, EXITED, FINISHED };
enum timing { BEFORE, DURING, AFTER };

/* `target` becomes `source` * `factor` + `addend`, each time that an instruction runs. */
struct edit {
    uint64_t address, target, source, factor, addend, timing;
};

struct halfword {
    uint64_t first;   /* when the unchanged program first ran it, counted from 1 */
    uint32_t covered; /* the newest round in which it ran */
    uint32_t begun;   /* the newest in which a block began at it */
    uint64_t is_stop;
};

struct bare {
    struct unicorn unicorn;
    uint64_t pc_register, result_register, pointer_tag, page_size, finisher;
    uint64_t code_start, code_length;
    struct halfword *code;
    uint64_t time, limit, forked_at;
    uint64_t last_limit; /* for a run that is getting somewhere */
    uint64_t to_cover;   /* what the unchanged program ran, and this run has yet to */
    uint64_t round, is_control, gained, ending, pc, value;
    uint64_t edit_count;
    /* The first pages that are kept are as the program was loaded, and the rest as at the fork. */
    uint64_t initial_pages, page_count, most_pages;
    uint64_t changed_code, changed_code_end; /* the pages of code that were stored into */
    struct edit edits[MOST_EDITS];
    struct view views[MOST_VIEWS];
    struct span guards[MOST_GUARDS];
    struct span readings[MOST_READINGS]; /* a device's register, and one more than its value */
    uint8_t is_device[1 << 12];          /* each megabyte */

    /* Private. */
    const struct edit *pending;
    uint64_t kept, gained_at, first_limit;
    uint8_t *pages[MOST_PAGES];
    uint8_t originals[MOST_PAGES][LARGEST_PAGE];
};

static uint64_t get(struct bare *bare, uint64_t name)
{
    uint64_t value = 0;
    bare->unicorn.read(bare->unicorn.engine, name, &value);
    return value;
}

static void set(struct bare *bare, uint64_t name, uint64_t value)
{
    bare->unicorn.write(bare->unicorn.engine, name, &value);
}

static void end(struct bare *bare, enum bare_ending ending)
{
    if (bare->ending == ASLEEP)
        bare->ending = ending;
    bare->limit = bare->last_limit = 0;
    bare->unicorn.stop(bare->unicorn.engine);
}

/* To call a hook for an access, Unicorn puts Arm's IT state where the next block would find it. */
static void tidy(struct bare *bare)
{
    if (bare->pointer_tag)
        set(bare, EPSR, THUMB);
}

static void apply(struct bare *bare, const struct edit *edit)
{
    set(bare, edit->target, get(bare, edit->source) * edit->factor + edit->addend);
}

static void finish_edit(struct bare *bare)
{
    if (bare->pending->timing == DURING)
        set(bare, bare->pending->target, bare->kept);
    else
        apply(bare, bare->pending);
    bare->pending = NULL;
}

EXPORTED void bare_on_instruction(void *engine, uint64_t pc, uint32_t size, struct bare *bare)
{
    (void)engine, (void)size;
    if (bare->pending)
        finish_edit(bare);
    for (const struct edit *edit = bare->edits; edit < bare->edits + bare->edit_count; edit++) {
        if (edit->address != pc)
            continue;
        bare->kept = get(bare, edit->target);
        bare->pending = edit->timing == BEFORE ? NULL : edit;
        if (edit->timing != AFTER)
            apply(bare, edit);
    }
}

static void cover(struct bare *bare, uint64_t from, uint64_t count)
{
    bare->code[from].begun = bare->round;
    for (struct halfword *at = &bare->code[from]; count--; at++) {
        if (at->covered == bare->round)
            continue;
        at->covered = bare->round;
        if (bare->is_control)
            at->first = bare->time + 1;
        if (!at->first)
            bare->gained++, bare->gained_at = bare->time;
        bare->to_cover -= at->first > bare->forked_at;
    }
}

static void extend(struct bare *bare)
{
    uint64_t since = bare->gained_at > bare->first_limit ? bare->gained_at : bare->first_limit;
    uint64_t earned = PATIENCE * since + REWARD * bare->gained;
    bare->limit = earned < bare->last_limit ? earned : bare->last_limit;
}

__attribute__((noinline)) static void look_at(struct bare *bare, uint64_t pc, uint32_t size)
{
    uint64_t index = (pc - bare->code_start) / 2;
    if (bare->pending)
        finish_edit(bare);
    if (bare->time >= bare->limit && bare->last_limit && bare->gained + FAILING > bare->to_cover)
        extend(bare);
    if (bare->ending)
        return end(bare, bare->ending);
    bare->pc = pc;
    if (index >= bare->code_length || index + size / 2 > bare->code_length)
        return end(bare, FAULTED);
    if (bare->time >= bare->limit)
        return end(bare, OUT_OF_TIME);
    if (bare->code[index].is_stop)
        return end(bare, STOPPED);
    cover(bare, index, size / 2);
    bare->time += size / 2;
}

EXPORTED void bare_on_block(void *engine, uint64_t pc, uint32_t size, struct bare *bare)
{
    (void)engine;
    uint64_t index = (pc - bare->code_start) / 2;
    if (bare->time < bare->limit && index < bare->code_length && !bare->pending &&
        bare->code[index].begun == bare->round) {
        bare->pc = pc;
        bare->time += size / 2;
    } else {
        look_at(bare, pc, size);
    }
}

static bool is_guarded(struct bare *bare, uint64_t page)
{
    for (const struct span *span = bare->guards; span->size; span++)
        if (span->start <= page && page + bare->page_size <= span->start + span->size)
            return true;
    return false;
}

/* False if there is no room to keep it. */
static bool keep_original(struct bare *bare, uint8_t *page)
{
    for (uint64_t number = bare->initial_pages; number < bare->page_count; number++)
        if (bare->pages[number] == page)
            return true;
    if (bare->page_count == bare->most_pages)
        return false;
    memcpy(bare->originals[bare->page_count], page, bare->page_size);
    bare->pages[bare->page_count++] = page;
    return true;
}

/* A page is writable only once its original has been kept. */
EXPORTED bool bare_on_translation(void *engine, uint64_t address, int type, struct translation *to,
                                  struct bare *bare)
{
    (void)engine;
    uint64_t page = address & -bare->page_size;
    struct view *view = memory_at(bare->views, address);
    bool has_code = page + bare->page_size > bare->code_start &&
                    page < bare->code_start + 2 * bare->code_length;
    *to = (struct translation){page, MAY_READ | has_code * MAY_EXECUTE};
    if (type == FETCHING)
        return view && has_code;
    tidy(bare);
    to->permissions |= type == WRITING ? MAY_WRITE : 0;
    if (!view)
        return !(address >> 32) && bare->is_device[address >> 20];
    if (type != WRITING)
        return true;
    if (is_guarded(bare, page))
        return false;
    if (has_code && (!bare->changed_code_end || page < bare->changed_code))
        bare->changed_code = page;
    if (has_code && page >= bare->changed_code_end)
        bare->changed_code_end = page + bare->page_size;
    return keep_original(bare, view->host + (page - view->start));
}

EXPORTED uint64_t bare_on_device_load(void *engine, uint64_t offset, unsigned size, struct view *gap)
{
    (void)engine, (void)size;
    struct bare *bare = gap->owner;
    tidy(bare);
    for (const struct span *known = bare->readings; known->size; known++)
        if (known->start == gap->start + offset)
            return known->size - 1;
    return 0;
}

EXPORTED void bare_on_device_store(void *engine, uint64_t offset, unsigned size, uint64_t value,
                                   struct view *gap)
{
    (void)engine, (void)size;
    struct bare *bare = gap->owner;
    tidy(bare);
    if (gap->start + offset == bare->finisher) {
        bare->value = value;
        end(bare, FINISHED);
    }
}

/* Every call succeeds, and does nothing. */
EXPORTED void bare_on_semihosting(void *engine, uint64_t pc, uint32_t size, struct bare *bare)
{
    (void)engine;
    uint64_t operation = get(bare, bare->result_register);
    if (operation == SYS_EXIT || operation == SYS_EXIT_EXTENDED)
        return end(bare, EXITED);
    set(bare, bare->result_register, 0);
    set(bare, bare->pc_register, (pc + size) | bare->pointer_tag);
}

EXPORTED void bare_on_exception(void *engine, uint32_t number, struct bare *bare)
{
    (void)engine, (void)number;
    end(bare, FAULTED);
}

EXPORTED void bare_run(struct bare *bare, uint64_t pc)
{
    bare->round++;
    bare->pending = NULL;
    bare->ending = bare->gained = bare->gained_at = 0;
    bare->first_limit = bare->limit;
    if (bare->unicorn.start(bare->unicorn.engine, pc | bare->pointer_tag, 0, 0, 0) && !bare->ending)
        bare->ending = FAULTED;
    if (bare->ending == STOPPED)
        bare->value = get(bare, bare->result_register);
}

/* Unicorn's TLB must be flushed as well. */
EXPORTED void bare_roll_back(struct bare *bare, uint64_t first, uint64_t end)
{
    for (uint64_t number = first; number < end; number++)
        memcpy(bare->pages[number], bare->originals[number], bare->page_size);
    bare->page_count = bare->initial_pages;
}

EXPORTED size_t bare_size(void)
{
    return sizeof(struct bare);
}
