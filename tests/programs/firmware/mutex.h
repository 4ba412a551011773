/* An imitation of the queues and mutexes of FreeRTOS, for three tasks. */
#include "kernel.h"

typedef struct { void *head, *write_to; task *holder; long depth; list senders, receivers; long count; } queue;

static task records[3];
static uintptr_t stacks[3][WORDS] __attribute__((aligned(16)));

#line 1 "cmsis_os2.c"
static void prvBlock(list *on)
{
    pxCurrentTCB->xEventListItem.pxContainer = on;
    vTaskWait(&xSuspendedTaskList);
}

static void prvWake(list *from)
{
    for (task *t = records; t < records + 3; t++)
        if (t->xEventListItem.pxContainer == from) {
            t->xEventListItem.pxContainer = NULL;
            enlist(t, &pxReadyTasksLists[t->uxPriority]);
        }
}

NOINLINE void xQueueSemaphoreTake(queue *mutex)
{
    while (mutex->holder)
        prvBlock(&mutex->receivers);
    mutex->holder = pxCurrentTCB;
}

NOINLINE void xQueueGiveMutexRecursive(queue *mutex)
{
    mutex->holder = NULL;
    prvWake(&mutex->receivers);
}
