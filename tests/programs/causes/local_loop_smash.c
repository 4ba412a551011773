/* out_of_bounds_write: a loop fills more of a local array than there is. */
#include "board.h"

volatile uint32_t result, readings = 14; /* FIX: s/14/4/ */

NOINLINE void fill(uint32_t *into, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        into[i] = 0x70707070; /* GUILTY */
}

NOINLINE uint32_t average(void)
{
    uint32_t window[4];
    fill(window, readings);
    return (window[0] + window[3]) / 2;
}

int main(void)
{
    volatile char room[96];
    timer_start();
    for (;;) {
        wait_ticks(7);
        result = average();
        room[0] = 0;
    }
}
