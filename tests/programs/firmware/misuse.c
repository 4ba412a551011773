/* What a kernel forbids, on a Cortex-M. SCENARIO chooses one. */
#include <stdlib.h>

#include "kernel.h"

enum { RETURNS, IN_HANDLER, NO_QUEUE, SMALL_STACK };

volatile int sink, *queue;
static task record;
void osMessagePut(volatile int *to);

NOINLINE void vAssertCalled(void) { for (;;) ; }
NOINLINE void prvTaskExitError(void) { vAssertCalled(); }

void on_tick(void)
{
    osMessagePut(&sink); /* IN_HANDLER */
    sink++;
}

NOINLINE void format(void)
{
    volatile int text[WORDS];
    osMessagePut(text); /* SMALL_STACK */
}

void work(void)
{
    if (SCENARIO == NO_QUEUE)
        osMessagePut(queue); /* NO_QUEUE */
    if (SCENARIO == SMALL_STACK) {
        format();
        vAssertCalled();
    }
    if (SCENARIO == IN_HANDLER)
        timer_start();
    while (SCENARIO == IN_HANDLER)
        sink++;
} /* RETURNS */

int main(void)
{
    sink = (int)malloc(256);
    create(&record, "work", work, 1, malloc(WORDS * sizeof(uintptr_t)));
    record.pxTopOfStack[13] = (uintptr_t)prvTaskExitError;
    start();
}

#line 1 "cmsis_os.c"
NOINLINE void osMessagePut(volatile int *to)
{
    if (!to)
        vAssertCalled();
    if (*(volatile uint32_t *)0xE000ED04 & 0xFF)
        vAssertCalled();
    *to = 1;
}
