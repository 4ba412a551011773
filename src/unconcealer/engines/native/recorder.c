#include "recorder.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    ROWS_IN_PIECE = MOST_ROWS / 2, /* the rest is spare, as a piece cannot end just anywhere */
};

struct shared *shared;
static int debugger;
struct site *recorder_newest;
bool recorder_wants_accesses;

bool recorder_open(int memory_fd, int socket_fd)
{
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, memory_fd, 0);
    if (shared == MAP_FAILED)
        return false;
    debugger = socket_fd;
    recorder_newest = &shared->sites[shared->site_count++];
    return true;
}

struct site *recorder_site(uint64_t address, uint32_t code, uint32_t size)
{
    uint32_t *chain = &shared->chains[address / 2 % CHAINS];
    for (uint32_t number = *chain; number; number = shared->sites[number].next) {
        struct site *site = &shared->sites[number];
        if (site->address == address && site->code == code && site->size == size)
            return site;
    }
    if (shared->site_count == MOST_SITES)
        return shared->sites;
    struct site *site = &shared->sites[shared->site_count];
    *site = (struct site){.address = address, .code = code, .size = size, .next = *chain};
    *chain = shared->site_count++;
    return site;
}

bool recorder_overlaps(const struct span *span, uint64_t address, uint64_t size)
{
    for (; span->size; span++)
        if (span->start < address + size && address < span->start + span->size)
            return true;
    return false;
}

bool recorder_is_memory(uint64_t address)
{
    return recorder_overlaps(shared->memory, address, 1);
}

/* The core waits while the debugger looks. Its clock counts instructions, so it cannot tell. */
static void wait_for_debugger(void)
{
    char byte = 0;
    if (write(debugger, &byte, 1) != 1)
        _exit(1);
    for (ssize_t count; (count = read(debugger, &byte, 1)) != 1;)
        if (count == 0 || errno != EINTR)
            _exit(1);
}

void (*recorder_hand_over)(void) = wait_for_debugger;

bool recorder_is_piece_full(void)
{
    if (shared->step_count < ROWS_IN_PIECE && shared->access_count < ROWS_IN_PIECE)
        return false;
    /* A fault and its handler's first step may share a time, and then belong in one piece. */
    return shared->time != shared->entry_time || shared->step_count >= MOST_ROWS - 1;
}

__attribute__((noinline)) static void log_step(struct site *site)
{
    /* A step at `until` is logged, as it may fault and take no time. */
    shared->is_finished |= shared->time > shared->until;
    recorder_wants_accesses = !shared->is_finished;
    if (!recorder_wants_accesses) {
        shared->since = UINT64_MAX;
    } else {
        if (recorder_is_piece_full() && shared->time < shared->until)
            recorder_hand_over();
        uint32_t flags = shared->time == shared->entry_time ? IS_ENTRY : 0;
        shared->steps[shared->step_count++] = (uint32_t)(site - shared->sites) | flags;
    }
    shared->time++;
}

void recorder_step(struct site *site)
{
    recorder_newest = site;
    if (shared->time >= shared->since) {
        log_step(site);
    } else {
        recorder_wants_accesses = false;
        shared->time++;
    }
}

void recorder_uncount(void)
{
    shared->time--;
    if (recorder_wants_accesses && shared->job == LOGGING)
        shared->steps[shared->step_count - 1] |= IS_UNCOUNTED;
}

void recorder_entry(void)
{
    shared->entry_time = shared->time;
    shared->survey.interrupted = recorder_newest->address;
    shared->is_finished |= shared->time >= shared->until;
}

struct access *recorder_access(uint64_t address, unsigned size, bool is_store)
{
    if (shared->access_count == MOST_ROWS)
        return NULL;
    struct access *row = &shared->accesses[shared->access_count++];
    /* A device may act while the core sleeps, before a piece has its first step. */
    uint32_t step = shared->step_count ? shared->step_count - 1 : 0;
    *row = (struct access){address, 0, step, size, is_store, false, false};
    return row;
}
