/* null_pointer: a hook is called that nobody installed. */
#include "board.h"

void (*on_idle)(void);
volatile uint32_t idles;

void count_idle(void) { idles++; }

NOINLINE void idle(void)
{
    on_idle(); /* GUILTY */
    idles++;
}

int main(void)
{
    timer_start(); /* FIX: s/timer/on_idle = count_idle; timer/ */
    for (;;) {
        wait_ticks(25);
        idle();
    }
}
