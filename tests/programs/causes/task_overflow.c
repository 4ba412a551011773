/* stack_overflow: a task recurses through its small stack into the data below it. */
#include "board.h"

#include "tasks.h"

struct {
    void (*on_switch)(void);
    uint32_t spare[2];
    uintptr_t stack[160];
} worker;
volatile uint32_t switches, depth = 60; /* FIX: s/60/2/ */

static void count_switch(void) { switches++; }

NOINLINE uint32_t parse(uint32_t level)
{
    volatile uint32_t scratch[4] = {0x70707070, 0x70707070, 0x70707070, 0x70707070};
    if (level)
        scratch[0] += parse(level - 1); /* GUILTY */
    return scratch[0];
}

static void work(void)
{
    for (;;) {
        parse(depth);
        task_yield();
    }
}

__attribute__((section(".data"))) uint32_t below[1024];

int main(void)
{
    worker.on_switch = count_switch;
    task_start(work, worker.stack + 160);
    for (;;) {
        task_yield();
        worker.on_switch();
    }
}
