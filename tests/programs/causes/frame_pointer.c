/* out_of_bounds_write on m3 m0: one element too many clears a saved frame pointer, and no more. */
#include "board.h"

#pragma GCC optimize("O0", "no-omit-frame-pointer")

volatile int count = 4, result;

NOINLINE void clear(int *bins)
{
    for (int i = 0; i <= count; i++) /* FIX: s/<=/</ */
        bins[i] = 0; /* GUILTY */
}

NOINLINE int histogram(void)
{
    int bins[4];
    clear(bins);
    return bins[1];
}

NOINLINE int summarise(void)
{
    int first = histogram();
    return first + 1;
}

int main(void)
{
    for (;;)
        result = summarise();
}
