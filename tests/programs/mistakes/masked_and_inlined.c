/* hang on m3 rv32 at -O2: an inlined function's way out leaves interrupts masked. */
#include "board.h"

static volatile uint32_t queued, dropped;

NOINLINE void finished(void) { for (;;) ; }

static void post(void)
{
    interrupts_off();
    if (queued == 3) {
        dropped++;
        return; /* GUILTY FIX: s/return/interrupts_on(); return/ */
    }
    queued++;
    interrupts_on();
}

int main(void)
{
    timer_start();
    for (volatile int round = 0; round < 5; round++) {
        post();
        for (uint32_t start = ticks; ticks == start;)
            ;
    }
    finished();
}
