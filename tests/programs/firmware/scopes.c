/* Bit fields that share a word, and two calls whose frames lie in the same place. */
#include "board.h"

volatile struct { unsigned on : 1, priority : 3; int level : 5; } port = {0, 2, -3};
volatile int sink;

NOINLINE void fill(volatile int *cells, int count)
{
    for (int i = 0; i < count; i++)
        cells[i] = i + 1; /* FILL */
}

NOINLINE void first(int count)
{
    volatile int cells[4];
    fill(cells, count); /* FIRST */
    sink = cells[0]; /* FILLED */
}

NOINLINE void second(void)
{
    volatile int others[16];
    fill(others, 16);
}

NOINLINE void finished(void) { for (;;) ; }

int main(void)
{
    port.on = 1; /* ON */
    port.priority = 5; /* PRIORITY */
    port.level = -6; /* LEVEL */
    first(sink + 4); /* CALL */
    second();
    finished();
}
