/* Each scenario fails a check for a slip that no change to one instruction's bits would mend. */
#include "board.h"
#include <assert.h>
#include <string.h>

enum { healthy, no_terminator, other_variable, no_factor, waits_for_ticks, reads_cycles };

struct entry {
    const char *name;
    uint16_t levels[4];
    uint32_t total;
};

static char arena[96];
static size_t used, kept;
volatile uint32_t reported;

NOINLINE void __assert_func(const char *file, int line, const char *function, const char *text)
{
    for (;;)
        reported++;
}

NOINLINE char *reserve(size_t size)
{
    char *place = arena + used;
    used += size;
    return place;
}

NOINLINE const char *keep(const char *name)
{
#if SCENARIO == 1
    size_t size = strlen(name); /* no_terminator */
#else
    size_t size = strlen(name) + 1;
#endif
    kept += size;
    return memcpy(reserve(size), name, size);
}

NOINLINE uint32_t weighted(uint32_t level, uint32_t weight)
{
    return level * weight;
}

NOINLINE void fill(struct entry *entry, const uint16_t *levels, size_t count, uint32_t weight)
{
#if SCENARIO == 3
    memcpy(entry->levels, levels, count); /* no_factor */
#else
    memcpy(entry->levels, levels, count * sizeof *levels);
#endif
    entry->total = 0;
    for (size_t at = 0; at < count; at++)
#if SCENARIO == 2 || SCENARIO >= 4
        entry->total += weighted(entry->levels[at], count); /* other_variable */
#else
        entry->total += weighted(entry->levels[at], weight);
#endif
    reported = weight;
}

NOINLINE void report(const struct entry *entry)
{
    char line[24];
    strcpy(line, entry->name);
    strcat(line, entry->total > 100 ? " high" : " low");
    for (const char *at = strchr(line, ' '); *at; at++)
        reported = reported * 31 + *at;
}

int main(void)
{
    static const uint16_t levels[] = {3, 1, 4, 1, 5, 9};
    static struct entry first, second;
    if (SCENARIO == waits_for_ticks) {
        timer_start();
        wait_ticks(2);
    }
#ifdef __riscv
    if (SCENARIO == reads_cycles)
        __asm__ volatile("csrr %0, mcycle" : "=r"(reported));
#endif
    first.name = keep("boiler");
    second.name = keep("pump");
    fill(&first, levels, 4, 7);
    fill(&second, levels + 3, 3, 5);
    assert(!strcmp(first.name, "boiler"));
    assert(first.total == 63);
    report(&first);
    assert(!strcmp(second.name, "pump") && kept == 12 && used >= kept);
    assert(second.total == 75);
    report(&second);
    return 0;
}
