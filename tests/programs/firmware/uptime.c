/* Ways to read a number of two words that a handler changes. All but the first are safe. */
#include "board.h"

enum { POLLED, UNTIL_EQUAL, SEQUENCE, FLAGGED };

static volatile uint64_t uptime;
static volatile uint32_t sequence, has_changed, turns;
uint64_t stamp;

NOINLINE void finished(void) { for (;;) ; }

void on_tick(void)
{
    uptime += 0xC0000001;
    sequence++;
    has_changed = 1;
    if (ticks % 4 == 0) /* so that the next tick comes at another instruction */
        __asm__ volatile("nop");
}

NOINLINE uint64_t now(void)
{
    uint64_t value = 0, older;
    uint32_t count;
    switch (SCENARIO) {
    case UNTIL_EQUAL:
        do {
            older = value;
            value = uptime;
        } while (value != older);
        break;
    case SEQUENCE:
        do {
            count = sequence;
            value = uptime;
        } while (count != sequence);
        break;
    case FLAGGED:
        do {
            has_changed = 0;
            value = uptime;
        } while (has_changed);
    }
    return value;
}

int main(void)
{
    timer_start();
    while (SCENARIO == POLLED && uptime < 200ull << 32) /* POLLED */
        turns++;
    while (ticks < 300)
        stamp = now();
    finished();
}
