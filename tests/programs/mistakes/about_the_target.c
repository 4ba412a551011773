/* hang on m3 rv32 at -Os: steps of eight go to and fro about a target between two of them. */
#include "board.h"

NOINLINE void finished(void) { for (;;) ; }

struct valve { int position, target; } valve;

NOINLINE void nudge(struct valve *valve)
{
    valve->position += valve->position < valve->target ? 8 : -8; /* GUILTY FIX: s/8 : -8/2 : -2/ */
}

NOINLINE void move(struct valve *valve, int target)
{
    valve->target = target;
    while (valve->position != valve->target) { /* GUILTY */
        nudge(valve);
        wait_ticks(1);
    }
}

int main(void)
{
    timer_start();
    move(&valve, 16);
    move(&valve, 42);
    finished();
}
