/* No overflow. For `[count - 1]`, GCC at -O0 adds an eighth of the address space, and shifts it out. */
#include "board.h"

struct reading { int time, level; } readings[3] = {{1, 5}, {2, 6}};
unsigned short count = 2;
volatile int shown;

NOINLINE void finished(void) { for (;;); }
NOINLINE void show(const struct reading *reading) { shown = reading->level; }

int main(void)
{
    struct reading *all = readings;
    show(&all[count - 1]);
    finished();
}
