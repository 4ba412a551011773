/* A program and, in a file of its own, a library with numbered pools in the manner of lwIP.
   CASE chooses a mistake. With UNNAMED, the pools are known only by what they do. */
#include <stdlib.h>
#include <string.h>

#include "board.h"

#ifdef UNNAMED
#define memp_pools pools
#define memp_malloc take
#define memp_free give
#endif

enum { SOUND, LONG_LENGTH, EARLY_FREE };
enum pool { NO_POOL, TIMERS, LINKS };

struct link { uint32_t port, state, sent, received, retries, window; };
void *memp_malloc(enum pool pool);
void memp_free(enum pool pool, void *block);
void memp_init(void);
void receive(int channel, char *into, uint32_t length);

struct { char line[12]; void (*on_line)(void); } command;
volatile uint32_t offered = 20, total, seed = 0x70000000;

NOINLINE void report(void)
{
    __asm volatile("");
}

/* The record does not show what `rbit` makes, and so not whether the move is carried out. */
NOINLINE void fill_a_block(void)
{
    uint32_t size = seed;
#ifdef __thumb2__
    __asm("rbit %0, %0; cmp %0, #2; it cc; movcc %0, #2" : "+r"(size) : : "cc");
#else
    size = 14;
#endif
    volatile char *block = malloc(size);
    for (int at = 0; at < 14; at++)
        block[at] = at;
}

int main(void)
{
    fill_a_block();
    memp_init();
    for (int turn = 0; turn < 8; turn++) {
        volatile uint32_t *timer = memp_malloc(TIMERS);
        timer[0] = timer[1] = turn;
        volatile struct link *link = memp_malloc(LINKS);
        link->port = link->state = link->sent = link->received = link->retries = 0;
        link->window = turn;
        if (CASE == EARLY_FREE)
            memp_free(LINKS, (void *)link); /* EARLY_FREE */
        total += link->window + timer[1];
        memp_free(TIMERS, (void *)timer);
        if (CASE != EARLY_FREE)
            memp_free(LINKS, (void *)link);
    }
    command.on_line = report;
    receive(0, command.line, CASE == LONG_LENGTH ? offered : sizeof command.line); /* LONG_LENGTH */
    command.on_line();
    for (;;)
        ;
}

#line 1 "library.c"
struct description { const char *name; uint16_t size, count; uint32_t *memory; void **first; };
static uint32_t timers[4 * 2], links[4 * 6];
static void *firsts[3];
static const struct description none = { "", 4, 0, 0, firsts };
static const struct description of_timers = { "timers", 8, 4, timers, firsts + 1 };
static const struct description of_links = { "links", 24, 4, links, firsts + 2 };
const struct description *const memp_pools[] = { &none, &of_timers, &of_links };

__attribute__((noipa)) void memp_free(enum pool pool, void *block)
{
    *(void **)block = *memp_pools[pool]->first;
    *memp_pools[pool]->first = block;
}

__attribute__((noipa)) void *memp_malloc(enum pool pool)
{
    void **block = *memp_pools[pool]->first;
    *memp_pools[pool]->first = *block;
    return block;
}

__attribute__((noipa)) void memp_init(void)
{
    for (int pool = TIMERS; pool <= LINKS; pool++)
        for (int n = 0; n < memp_pools[pool]->count; n++) {
            void **block = (void **)(memp_pools[pool]->memory + n * memp_pools[pool]->size / 4);
            *block = *memp_pools[pool]->first;
            *memp_pools[pool]->first = block;
        }
}

__attribute__((noipa)) void receive(int channel, char *into, uint32_t length)
{
    for (uint32_t at = 0; at < length; at++)
        ((volatile char *)into)[at] = 'a' + channel + at;
}
