/* out_of_bounds_write: an unchecked index lands on a data pointer. */
#include "board.h"

struct table {
    int owner;
    int slots[4];
    int *total;
};
int total;
struct table table = {.total = &total};
volatile int requested = 4; /* FIX: s/4/3/ */

NOINLINE void assign(struct table *t, int slot, int value)
{
    t->slots[slot] = value; /* GUILTY */
}

NOINLINE void tally(struct table *t) { *t->total += t->slots[0]; }

int main(void)
{
    timer_start();
    assign(&table, 0, 5);
    assign(&table, requested, 0xf000f000);
    for (;;) {
        wait_ticks(50);
        tally(&table);
    }
}
