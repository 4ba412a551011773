/* divide_by_zero on m3: two equal timestamps make a period of zero. */
#include "board.h"

#define CCR (*(volatile uint32_t *)0xE000ED14)
uint32_t period = 1;
volatile uint32_t rate;

NOINLINE void measure(uint32_t first, uint32_t second)
{
    period = second - first; /* GUILTY FIX: s/first;/first + 1;/ */
}

NOINLINE void report(void) { rate = 60000 / period; }

int main(void)
{
    CCR |= 1 << 4;
    timer_start();
    for (;;) {
        wait_ticks(8);
        measure(ticks / 64 + 1, ticks / 32 + 1);
        wait_ticks(8);
        report();
    }
}
