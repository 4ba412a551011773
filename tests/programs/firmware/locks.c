/* Two tasks and two mutexes. SCENARIO chooses how they are used. */
#include "kernel.h"

enum { IN_ORDER, CROSSED, TWICE, FORGOTTEN, GREEDY, UNSENT };

typedef struct { void *head, *write_to; task *holder; long depth; list senders, receivers; } mutex;

static task records[3];
static uintptr_t stacks[3][WORDS] __attribute__((aligned(16)));
mutex bus, screen, inbox;
const char *volatile shown;
volatile int work, is_ready;

NOINLINE void xQueueSemaphoreTake(mutex *wanted)
{
    while (wanted->holder) {
        pxCurrentTCB->xEventListItem.pxContainer = &wanted->receivers;
        enlist(pxCurrentTCB, &xSuspendedTaskList);
        YIELD();
    }
    wanted->holder = pxCurrentTCB;
}

NOINLINE void xQueueGenericSend(mutex *given) { given->holder = NULL; }
NOINLINE void vTaskYield(void) { vTaskWait(&pxReadyTasksLists[pxCurrentTCB->uxPriority]); }

NOINLINE int sample(void)
{
    xQueueSemaphoreTake(&bus); /* forgotten */
    if (SCENARIO == FORGOTTEN && !is_ready)
        return -1;
    if (SCENARIO == CROSSED)
        vTaskYield();
    xQueueSemaphoreTake(SCENARIO == TWICE ? &bus : &screen); /* second */
    work++;
    xQueueGenericSend(&screen);
    xQueueGenericSend(&bus);
    return 0;
}

void sensor(void)
{
    while (SCENARIO == GREEDY && !is_ready) /* greedy */
        ;
    if (SCENARIO == UNSENT) {
        xQueueSemaphoreTake(&inbox); /* unsent */
        shown = "delivered";
    }
    sample();
    for (;;)
        vTaskWait(&xSuspendedTaskList);
}

void display(void)
{
    xQueueSemaphoreTake(&screen);
    vTaskYield();
    xQueueSemaphoreTake(&bus); /* crossed */
    is_ready = 1;
    for (;;)
        vTaskWait(&xSuspendedTaskList);
}

void idle(void) { for (;;) work++; }

int main(void)
{
    bus.senders.xListEnd.xItemValue = bus.receivers.xListEnd.xItemValue = -1;
    inbox = screen = bus;
    inbox.head = inbox.holder = (void *)&inbox;
    create(records + 0, "IDLE", idle, 0, stacks[0]);
    create(records + 1, "sensor", sensor, 2, stacks[1]);
    create(records + 2, "display", display, SCENARIO == CROSSED ? 2 : 1, stacks[2]);
    start();
}
