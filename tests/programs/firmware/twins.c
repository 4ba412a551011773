/* Two tasks that run one function in turns, after a recursion. */
#include "kernel.h"

static task records[2];
static uintptr_t stacks[2][WORDS];
volatile int turns;

NOINLINE int factorial(int n)
{
    if (n < 2)
        return 1;
    int rest = factorial(n - 1); /* CALL */
    return n * rest; /* PRODUCT */
}

void work(void)
{
    for (;;) {
        vTaskWait(&pxReadyTasksLists[1]); /* WAIT */
        turns++; /* COUNT */
    }
}

int main(void)
{
    turns = factorial(4);
    create(&records[0], "low", work, 1, stacks[0]);
    create(&records[1], "high", work, 1, stacks[1]);
    start();
}
