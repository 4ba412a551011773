/* The recorder's adapter for Unicorn: the hooks of a `struct core`. */
#include <string.h>

#include "core.h"

enum { EXECUTION = 2 }; /* in `forbidden`, after loads and stores */

static struct core *logged; /* the debugger lets only one such run at a time */

/* Unicorn's own way to stop waits for the end of an IT block, and lets a bad store go on. */
static void leave(struct core *core, enum reason reason)
{
    core->reason = reason;
    core->has_left = true;
    core->unicorn.stop(core->unicorn.engine);
    core->unicorn.leave_if_stopped(core->unicorn.engine, 0);
}

static void go_back(struct core *core)
{
    core->next = core->current;
    core->if_then = core->current_if_then;
}

static void fail(struct core *core, enum reason reason, uint64_t address)
{
    go_back(core);
    core->address = address;
    leave(core, reason);
}

static void hand_over(void)
{
    leave(logged, AT_HAND_OVER);
}

static uint32_t code_at(const uint8_t *host, uint8_t *size)
{
    uint32_t code = host[0] | host[1] << 8;
    *size = code >= 0xE800 ? 4 : 2;
    return *size == 2 ? code : code | (uint32_t)(host[2] | host[3] << 8) << 16;
}

static struct decoded *decode(struct core *core, uint32_t pc)
{
    struct decoded *known = &core->decoded[pc / 2 % SLOTS];
    if (known->host && known->address == pc && known->code == code_at(known->host, &known->size))
        return known;
    struct view *view = memory_at(core->views, pc);
    *known = (struct decoded){.address = pc, .host = view->host + (pc - view->start)};
    known->code = code_at(known->host, &known->size);
    known->kind = core_kind_of(known->code, known->size);
    known->is_trapped = recorder_overlaps(core->breakpoints, pc, 1);
    known->is_forbidden = recorder_overlaps(core->forbidden[EXECUTION], pc, known->size);
    if (core->shared)
        known->site = recorder_site(pc, known->code, known->size);
    if (known->kind == PLAIN && !known->is_trapped && !known->is_forbidden && !view->used)
        core->plain[pc / 2 % SLOTS] = ~pc;
    return known;
}

static uint32_t core_register(struct core *core, unsigned number)
{
    return core_get(core, number < 13 ? R0 + (int)number : number == 13 ? SP : LR);
}

/* Stops before an instruction, or counts it. Nothing is due inside an IT block. */
static void begin(struct core *core, const struct decoded *instruction)
{
    struct state *state = &core->state;
    core->next = instruction->address;
    if (!core->if_then && state->time >= core->due)
        leave(core, AT_DUE);
    if (!core->if_then && state->time >= state->probe_at && core_probe(core, core->next))
        leave(core, IS_IDLE);
    if (instruction->is_trapped)
        leave(core, AT_BREAKPOINT);
    if (state->time >= core->limit)
        leave(core, AT_TIME_LIMIT);
    if (instruction->is_forbidden)
        leave(core, FETCH_FORBIDDEN);
    if (core->shared) {
        uint64_t job = shared->job;
        (job == LOGGING ? recorder_step : job == TRYING ? trial_step : summary_step)(instruction->site);
    }
    state->time++;
    core->current = instruction->address;
    core->current_code = instruction->code;
    core->current_if_then = core->if_then;
    core->current_exclusive_size = state->exclusive_size;
    core->next += instruction->size;
    core->if_then = core->if_then & 7 ? (core->if_then & 0xE0) | (core->if_then << 1 & 0x1F) : 0;
}

static void check_alignment(struct core *core, unsigned base)
{
    if (base != 15 && core_register(core, base) & 3)
        fail(core, UNALIGNED, 0);
}

/* What Unicorn leaves out of an instruction, or does not tell. */
static void attend(struct core *core, const struct decoded *instruction)
{
    enum { MSPLIM = 10, PSPLIM, SPECIAL_FAULTMASK = 19, SPECIAL_CONTROL };
    struct state *state = &core->state;
    uint32_t first = instruction->code & 0xFFFF, second = instruction->code >> 16;
    switch (instruction->kind) {
    case IF_THEN:
        core->if_then = first & 0xFF;
        break;
    case IS_HINT:
        core->address = instruction->size == 2 ? first >> 4 & 0xF : second & 0xF;
        return leave(core, HINT);
    case CALL:
        return leave(core, SUPERVISOR_CALL);
    case MASKING:
        if (core->is_interrupt_held || first & 1)
            core->due = 0;
        break;
    case MOVE_TO_SPECIAL:
        second &= 0xFF;
        if (second == MSPLIM || second == PSPLIM)
            *(second == MSPLIM ? &state->msplim : &state->psplim) = core_register(core, first & 0xF) & ~7;
        if (core->is_interrupt_held || second == SPECIAL_FAULTMASK || second == SPECIAL_CONTROL ||
            (second < MSPLIM && core_register(core, first & 0xF) & 3))
            core->due = 0;
        break;
    case SETTING_SP: /* Unicorn keeps its low bits, and a stop clears them */
        if (instruction->size == 4 || core_register(core, first >> 3 & 0xF) & 3)
            core->due = 0;
        break;
    case DIVIDING:
        if (core->traps_division && !core_register(core, second & 0xF))
            fail(core, DIVISION_BY_ZERO, 0);
        break;
    case MULTIPLE:
        return check_alignment(core, instruction->size == 2 ? first >> 8 & 7 : first & 0xF);
    case FLOATING:
        if (core->has_fpu && !core->is_fpu_on)
            fail(core, NO_COPROCESSOR, 0);
        if (core->has_fpu && (first & 0xFE00) == 0xEC00 && first & 0x01A0)
            check_alignment(core, first & 0xF);
        break;
    case LOAD_EXCLUSIVE:
        state->exclusive_size = first & 0x80 ? 1 << (second >> 4 & 3) : 4;
        state->exclusive_address = core_register(core, first & 0xF);
        state->exclusive_address += first & 0x80 ? 0 : 4 * (second & 0xFF);
        break;
    case END_EXCLUSIVE:
        state->exclusive_size = 0;
    }
}

static uint64_t least(uint64_t one, uint64_t other)
{
    return one < other ? one : other;
}

__attribute__((noinline)) static void look_at(struct core *core, uint32_t pc)
{
    if (core->is_priming)
        return;
    while (core->if_then && core->next != pc) /* Unicorn is silent on those that it skips */
        begin(core, decode(core, core->next));
    const struct decoded *instruction = decode(core, pc);
    begin(core, instruction);
    attend(core, instruction);
    bool is_calm = !(core->shared || core->if_then || core->current_if_then);
    core->alarm = is_calm ? least(least(core->limit, core->due), core->state.probe_at) : 0;
}

EXPORTED void core_on_instruction(void *engine, uint64_t pc, uint32_t size, struct core *core)
{
    (void)engine, (void)size;
    if (core->state.time < core->alarm && core->plain[pc / 2 % SLOTS] == ~(uint32_t)pc) {
        core->state.time++;
        core->current = pc;
    } else {
        look_at(core, pc);
    }
}

/* To call a hook, Unicorn puts the IT state into xPSR. The next block would begin with it. */
static void tidy(struct core *core)
{
    if (core->current_if_then)
        core_set(core, EPSR, THUMB);
}

/* A store stops the core before it. A load is let through, as it may overwrite its own base. */
static void watch(struct core *core, uint64_t address, unsigned size, bool is_store)
{
    if (core->watched_size || !recorder_overlaps(core->watched[is_store], address, size))
        return;
    core->watched_address = address;
    core->watched_size = size;
    core->watched_pc = core->current;
    core->watched_time = core->state.time - 1;
    if (!is_store) {
        core->limit = core->alarm = 0;
        return;
    }
    if (decode(core, core->current)->kind == END_EXCLUSIVE)
        core->state.exclusive_size = core->current_exclusive_size;
    core->state.time--;
    fail(core, BEFORE_STORE, address);
}

static void log_access(uint64_t address, unsigned size, bool is_store, uint64_t value, bool by_device)
{
    struct access *row = NULL;
    if (shared->job == TRYING || !recorder_wants_accesses)
        return;
    if (shared->job == SURVEYING) {
        if (survey_access(address, is_store))
            survey_value(address, value);
    } else if (shared->job == SUMMARISING) {
        row = summary_access(address, 4 * size + 2 * by_device + is_store);
    } else if ((row = recorder_access(address, size, is_store))) {
        row->value = value & UINT64_MAX >> (64 - 8 * size);
        row->has_value = true;
    }
    if (row)
        row->size = size, row->is_store = is_store, row->by_device = by_device;
}

EXPORTED void core_on_access(void *engine, int type, uint64_t address, int size, int64_t value,
                             struct core *core)
{
    (void)engine;
    bool is_store = type == WRITING;
    if (core->is_priming)
        return;
    tidy(core);
    if (core->traps_unaligned && address & (size - 1) & 3)
        fail(core, UNALIGNED, address);
    if (recorder_overlaps(core->forbidden[is_store], address, size))
        fail(core, ACCESS_FORBIDDEN, address);
    watch(core, address, size, is_store);
    if (core->shared && is_store && shared->job == TRYING)
        trial_store(address, size);
    else if (core->shared && is_store)
        log_access(address, size, true, value, false);
}

EXPORTED void core_on_loaded(void *engine, int type, uint64_t address, int size, int64_t value,
                             struct core *core)
{
    (void)engine, (void)type;
    if (core->shared && !core->is_priming)
        log_access(address, size, false, value, false);
}

static uint64_t reach_device(struct core *core, uint64_t address, unsigned size, bool is_store,
                             uint64_t value)
{
    if (core->is_priming)
        return 0;
    if (!core->sees_accesses)
        core_on_access(NULL, is_store ? WRITING : READING, address, size, value, core);
    uint64_t reply = core->device(address, size, is_store, value);
    if (reply >> 32) {
        if (is_store && core->shared && shared->job == LOGGING && recorder_wants_accesses)
            shared->access_count--;
        fail(core, ACCESS_FAILED, address);
    }
    return reply;
}

EXPORTED uint64_t core_on_device_load(void *engine, uint64_t offset, unsigned size, struct view *gap)
{
    (void)engine;
    return reach_device(gap->owner, gap->start + offset, size, false, 0);
}

EXPORTED void core_on_device_store(void *engine, uint64_t offset, unsigned size, uint64_t value,
                                   struct view *gap)
{
    (void)engine;
    reach_device(gap->owner, gap->start + offset, size, true, value);
}

EXPORTED bool core_on_rom_store(void *engine, int type, uint64_t address, int size, int64_t value,
                                struct core *core)
{
    (void)engine, (void)type;
    tidy(core);
    for (int at = 0; at < size; at += 4)
        reach_device(core, address + at, least(size, 4), true, (uint64_t)value >> 8 * at);
    return true;
}

/* Stores into a page that may be executed are ten times slower, so none may, until it is. */
EXPORTED bool core_on_translation(void *engine, uint64_t address, int type, struct translation *to,
                                  struct core *core)
{
    (void)engine;
    struct view *view = memory_at(core->views, address);
    uint32_t page = address >> PAGE_BITS;
    if (view && view->used)
        view->used[(address - view->start) >> PAGE_BITS] = true;
    if (type != FETCHING) {
        tidy(core);
    } else if (core->is_running && (!view || address == core->primer)) {
        core->next = core_get(core, PC);
        leave(core, FETCH_FAILED);
    } else if (core->is_running) {
        core->has_code[page / 8] |= 1 << page % 8;
    }
    bool is_code = type == FETCHING || core->has_code[page / 8] >> page % 8 & 1;
    *to = (struct translation){address, MAY_READ | MAY_WRITE | (is_code ? MAY_EXECUTE : 0)};
    return true;
}

EXPORTED void core_on_exception(void *engine, uint32_t number, struct core *core)
{
    enum { FETCH_ABORT = 3, DATA_ABORT, BKPT = 7, EXIT, NOCP = 17, STKOF = 19, MISALIGNED = 22 };
    core->unicorn.stop(engine);
    core->has_left = true;
    if (number == EXIT || number == FETCH_ABORT) {
        core->next = core_get(core, PC);
        core->reason = number == EXIT ? EXCEPTION_RETURN : FETCH_FAILED;
        return;
    }
    go_back(core);
    core->reason = number == BKPT                                ? DEBUG_EVENT
                   : number == NOCP                              ? NO_COPROCESSOR
                   : number == STKOF                             ? STACK_LIMIT
                   : number == DATA_ABORT || number == MISALIGNED ? UNALIGNED
                                                                 : UNDEFINED;
}

static void attach(struct core *core)
{
    logged = core;
    shared = core->shared;
    shared->site_count += !shared->site_count; /* the first is no instruction's */
    recorder_newest = core->newest ? core->newest : shared->sites;
    recorder_hand_over = hand_over;
    recorder_wants_accesses = shared->time >= shared->since;
}

EXPORTED void core_run(struct core *core)
{
    struct state *state = &core->state;
    if (core->needs_priming)
        core_prime(core);
    if (core->shared)
        attach(core);
    core_load_registers(core);
    core->alarm = core->has_left = false;
    core->is_running = true;
    core->unicorn.start(core->unicorn.engine, state->pc | (state->xpsr & THUMB ? 1 : 0), 0, 0, 0);
    core->is_running = false;
    if (!core->has_left && core_get(core, XPSR) & THUMB) {
        go_back(core);
        core->reason = UNDEFINED;
    } else if (!core->has_left) {
        core->next = core_get(core, PC);
        core->reason = NOT_THUMB;
    }
    core_store_registers(core);
    if (core->shared)
        core->newest = recorder_newest;
}

/* After a change to the code, the breakpoints or what may be executed. */
EXPORTED void core_forget(struct core *core)
{
    memset(core->plain, 0, sizeof core->plain);
    memset(core->decoded, 0, sizeof core->decoded);
}

EXPORTED void core_log_entry(struct core *core, bool is_fault, uint64_t pc)
{
    attach(core);
    shared->entry_time = shared->time;
    shared->survey.interrupted = recorder_newest->address;
    if (shared->job == TRYING)
        trial_exception(is_fault, pc);
}

EXPORTED void core_log_transfer(struct core *core, uint64_t address, unsigned size, uint64_t value)
{
    if (!core->is_running)
        attach(core);
    log_access(address, size, true, value, true);
}

EXPORTED size_t core_size(void)
{
    return sizeof(struct core);
}
