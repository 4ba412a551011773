/* largest_excess == 0 on m3 rv32 at -O2: a level is tested, reset by the handler, and read again. */
#include "board.h"

static volatile uint32_t level, pumps, idle;
uint32_t largest_excess;

NOINLINE void finished(void) { for (;;) ; }

void on_tick(void)
{
    level = 0;
}

NOINLINE uint32_t excess(void)
{
    if (level >= 4) { /* GUILTY FIX: s/if .level/uint32_t now = level; if (now/ */
        pumps++;
        return level - 4; /* GUILTY FIX: s/level/now/ */
    }
    return 0;
}

int main(void)
{
    timer_start();
    for (uint32_t round = 0; ticks < 200; round++) {
        level = 4;
        for (uint32_t i = 0; i < round * 2654435761u >> 29; i++)
            idle++;
        uint32_t over = excess();
        if (over > largest_excess)
            largest_excess = over;
    }
    finished();
}
