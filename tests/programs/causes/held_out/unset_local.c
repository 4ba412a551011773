/* bad_pointer: a local pointer is set on one path only. */
#include "board.h"

volatile uint32_t mode = 1, sum;
uint32_t gains[4];

NOINLINE void scramble(void)
{
    volatile uint32_t noise[8];
    for (int i = 0; i < 8; i++)
        noise[i] = 0xF0000100;
}

NOINLINE void apply(void)
{
    uint32_t *volatile gain; /* FIX: s/gain;/gain = gains;/ */
    if (mode == 0)
        gain = gains;
    sum += *gain; /* GUILTY */
}

int main(void)
{
    for (;;) {
        scramble();
        apply();
    }
}
