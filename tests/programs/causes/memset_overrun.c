/* out_of_bounds_write: a count of elements is taken for one of bytes, twice over. */
#include <string.h>
#include "board.h"

struct filter {
    uint16_t gain;
    uint16_t history[10];
    const uint16_t *taps;
    int (*apply)(int);
} filter;
volatile int output, length = 10;

static int halve(int x) { return x / 2; }

NOINLINE void clear(struct filter *f)
{
    memset(f->history, 0, length * sizeof(uint32_t)); /* GUILTY FIX: s/uint32_t/uint16_t/ */
}

int main(void)
{
    filter.apply = halve;
    timer_start();
    wait_ticks(2);
    clear(&filter);
    for (;;) {
        wait_ticks(30);
        output = filter.apply(output);
    }
}
