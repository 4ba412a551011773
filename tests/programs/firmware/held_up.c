/* A task that is to print "report 3". SCENARIO chooses what keeps it from that. */
#include "mutex.h"

enum { NONE, KEPT, STARVED, NOT_STARTED, REFUSED, NO_QUEUE, NO_ROOM };

typedef enum { osOK, osError = -1, osErrorParameter = -4 } osStatus_t;
queue lock, items, commands, *volatile reports;
void *reporter_handle;
volatile int work;

osStatus_t osKernelStart(int is_initialised);
osStatus_t osMessageQueuePut(queue *to, int timeout);
osStatus_t osMessageQueueGet(queue *from);
void *osThreadNew(size_t stack_bytes);

NOINLINE void print(const char *text, int number)
{
    *(volatile int *)0x40004008 = 1;
    while (*text)
        *(volatile int *)0x40004000 = *text++;
    *(volatile int *)0x40004000 = '0' + number;
    *(volatile int *)0x40004000 = '\n';
}

void reporter(void)
{
    for (int count = 0;;) {
        if (osMessageQueueGet(reports) != osOK) /* NO_QUEUE */
            continue;
        xQueueSemaphoreTake(&lock);
        print("report ", ++count);
        xQueueGiveMutexRecursive(&lock);
    }
}

void sensor(void)
{
    for (int n = 0; n < 4; n++) {
        if (SCENARIO == KEPT && n == 1)
            xQueueSemaphoreTake(&lock); /* KEPT */
        osMessageQueuePut(reports, SCENARIO == REFUSED ? -1 : 0); /* REFUSED */
        while (SCENARIO == STARVED) work++; /* STARVED */
        vTaskWait(&xDelayedTaskList1);
    }
    while (SCENARIO == KEPT)
        vTaskWait(&xDelayedTaskList1);
    osMessageQueueGet(&commands);
}

void idle(void)
{
    for (;; work++)
        if (records[1].xStateListItem.pxContainer == &xDelayedTaskList1) {
            enlist(records + 1, &pxReadyTasksLists[2]);
            YIELD();
        }
}

int main(void)
{
    lock.senders.xListEnd.xItemValue = lock.receivers.xListEnd.xItemValue = -1;
    items = commands = lock;
    items.head = commands.head = stacks;
    if (SCENARIO != NO_QUEUE)
        reports = &items;
    create(records + 0, "IDLE", idle, 0, stacks[0]);
    create(records + 1, "sensor", sensor, 2, stacks[1]);
    reporter_handle = osThreadNew(SCENARIO == NO_ROOM ? 8000 : 200); /* NO_ROOM */
    if (SCENARIO != NO_ROOM)
        create(records + 2, "reporter", reporter, 1, stacks[2]);
    osKernelStart(SCENARIO != NOT_STARTED); /* NOT_STARTED */
    for (;;)
        ;
}

#line 1 "cmsis_os2.c"
NOINLINE osStatus_t osMessageQueuePut(queue *to, int timeout)
{
    if (timeout)
        return osErrorParameter;
    if (to)
        to->count++, prvWake(&to->receivers);
    return osOK;
}

NOINLINE osStatus_t osMessageQueueGet(queue *from)
{
    if (!from)
        return osErrorParameter;
    while (!from->count)
        prvBlock(&from->receivers);
    from->count--;
    return osOK;
}

NOINLINE void *pvPortMalloc(size_t size)
{
    static uint32_t heap[64];
    return size <= sizeof heap ? heap : NULL;
}

NOINLINE void *xTaskCreate(size_t stack_bytes) { return pvPortMalloc(stack_bytes); }
NOINLINE void *osThreadNew(size_t stack_bytes) { return xTaskCreate(stack_bytes); }

NOINLINE osStatus_t osKernelStart(int is_initialised)
{
    if (!is_initialised)
        return osError;
    start();
    return osOK;
}
