/* Cortex-M. A kernel with a tick, and the ways of stopping it. With FIXED, each runs well. */
#define enlist vListInsertEnd
#include "kernel.h"

enum { CRITICAL, SUSPENDED, MASKED, WATCHED, NO_TICK, TICK_OFF, NEGATIVE, NEVER_ENABLED, HOLDER, NO_ROOM, ASSERTED,
       POLLS_HANDLER, POLLS_TASK, POLLS_ENDED };
enum { LONG_WORK = 20, QUIET_WORK, NO_DEADLINE, POLLS_POINTER, POLLS_A_WHILE, POLLS_COMMAND, OPTION_OFF,
       KEEPS_ALIVE, POLLS_ELEMENT }; /* these have no bug */

#define BUG(name) (SCENARIO == name && !FIXED)
#define IS_MASKING (SCENARIO == MASKED || SCENARIO == WATCHED)
#define IS_POLLING (1 << SCENARIO & (7 << POLLS_HANDLER | 1 << POLLS_POINTER | 1 << POLLS_COMMAND))
#define REGISTER(address) (*(volatile uint32_t *)(address))

typedef struct { void *head, *write_to; task *holder; long depth; list senders, receivers; long count; } queue;

static task records[3];
static uintptr_t stacks[3][WORDS] __attribute__((aligned(16)));
static list deleted;
queue data, bus;
volatile uint32_t xTickCount, uxCriticalNesting, uxSchedulerSuspended, level, rounds, deadline = -1;
volatile uint32_t is_ready, *volatile answer, is_running = 1;
volatile char is_done[4];

static void prvReady(task *t)
{
    t->xEventListItem.pxContainer = NULL;
    enlist(t, &pxReadyTasksLists[t->uxPriority]);
}

NOINLINE void vTaskSuspendAll(void) { uxSchedulerSuspended++; }
NOINLINE void xTaskResumeAll(void) { uxSchedulerSuspended--; }

NOINLINE void vPortEnterCritical(void)
{
    interrupts_off();
    uxCriticalNesting++;
}

NOINLINE void vPortExitCritical(void)
{
    if (!--uxCriticalNesting)
        interrupts_on();
}

NOINLINE void xPortSysTickHandler(void)
{
    if (uxSchedulerSuspended)
        return;
    xTickCount++;
    for (task *t = records; t < records + 3; t++)
        if (t->xStateListItem.pxContainer == &xDelayedTaskList1 && t->xStateListItem.xItemValue == xTickCount)
            prvReady(t);
    YIELD();
}

NOINLINE uint32_t xTaskGetTickCount(void)
{
    uint32_t mask, count;
    __asm__ volatile("mrs %0, primask; cpsid i" : "=r"(mask));
    count = xTickCount;
    __asm__ volatile("msr primask, %0" ::"r"(mask));
    return count;
}

NOINLINE void vTaskDelay(uint32_t count)
{
    vTaskSuspendAll();
    configASSERT(SCENARIO != ASSERTED || uxSchedulerSuspended == 1);
    enlist(pxCurrentTCB, &xDelayedTaskList1);
    pxCurrentTCB->xStateListItem.xItemValue = xTickCount + count;
    xTaskResumeAll();
    if (!uxSchedulerSuspended) {
        YIELD();
    }
}

NOINLINE void xQueueSemaphoreTake(queue *from)
{
    while (!from->count) {
        pxCurrentTCB->xEventListItem.pxContainer = &from->receivers;
        vTaskWait(&xSuspendedTaskList);
    }
    from->count--;
    from->holder = from->head ? NULL : pxCurrentTCB;
}

NOINLINE void xQueueGiveFromISR(queue *to)
{
    to->count++;
    for (task *t = records; t < records + 3; t++)
        if (t->xEventListItem.pxContainer == &to->receivers)
            prvReady(t);
}

NOINLINE void vTaskSuspend(task *t) { enlist(t, &xSuspendedTaskList); }
NOINLINE void vTaskDelete(void) { vTaskWait(&deleted); }
NOINLINE void vTaskResume(task *t) { prvReady(t); }

__attribute__((noipa)) void *pvPortMalloc(size_t size) { return BUG(NO_ROOM) ? NULL : stacks[0]; }

void idle(void)
{
    for (;;)
        rounds++;
}

NOINLINE void vTaskStartScheduler(void)
{
    uintptr_t *stack = pvPortMalloc(sizeof stacks[0]);
    if (stack) {
        create(records, "IDLE", idle, 0, stack);
        REGISTER(0xE000ED20) = 0xF0F00000;
        timer_start();
        start();
    }
}

void SysTick_Handler(void)
{
    ticks++; /* NO_TICK */
    if (!BUG(NO_TICK))
        xPortSysTickHandler();
}

void IRQ0_Handler(void)
{
    xQueueGiveFromISR(&data);
    if (SCENARIO == POLLS_HANDLER)
        is_ready = 1;
}

/* Linked in either build. */
NOINLINE void enable(unsigned number) { REGISTER(0xE000E100 + number / 32 * 4) = 1u << number % 32; }

NOINLINE int store(int value)
{
    SCENARIO == CRITICAL ? vPortEnterCritical() : IS_MASKING ? interrupts_off() : vTaskSuspendAll();
    if (value == 7 && !FIXED)
        return -1; /* left */
    level += value;
    SCENARIO == CRITICAL ? vPortExitCritical() : IS_MASKING ? interrupts_on() : xTaskResumeAll();
    return 0;
}

void worker(void)
{
    if (SCENARIO == POLLS_POINTER)
        answer = &is_ready;
    for (int tries = 0; SCENARIO == POLLS_A_WHILE && tries < 1000000000 && !is_ready; tries++)
        vTaskDelay(1);
    while (SCENARIO == OPTION_OFF) {
        if (is_ready)
            rounds = 0;
        vTaskDelay(1);
    }
    while (SCENARIO == KEEPS_ALIVE && is_running)
        vTaskDelay(1);
    while (SCENARIO == POLLS_ELEMENT && !is_done[2])
        vTaskDelay(1);
    while (IS_POLLING && !is_ready)
        vTaskDelay(1);
    for (int turn = 0;; turn++) {
        uint32_t began = xTickCount;
        if (SCENARIO <= WATCHED && turn < 8)
            store(turn);
        while (SCENARIO == WATCHED && turn < 8 && xTaskGetTickCount() == began)
            ;
        if (SCENARIO == ASSERTED && turn == 2000) /* so late that it lies in neither end of the run */
            store(7);
        if (BUG(TICK_OFF) && turn == 5)
            REGISTER(0xE000E010) = 5; /* TICK_OFF */
        if (SCENARIO == NEVER_ENABLED)
            xQueueSemaphoreTake(&data);
        if (SCENARIO == HOLDER && !turn)
            xQueueSemaphoreTake(&bus);
        if (SCENARIO == LONG_WORK || SCENARIO == QUIET_WORK) {
            SCENARIO == LONG_WORK ? vTaskSuspendAll() : (void)(REGISTER(0xE000E010) = 5);
            for (uint32_t n = 0; n < 4000000000u; n++)
                level = xTickCount + n;
            SCENARIO == LONG_WORK ? xTaskResumeAll() : (void)(REGISTER(0xE000E010) = 7);
        }
        if (SCENARIO == NO_DEADLINE && turn)
            vTaskDelay(deadline - xTickCount);
        vTaskDelay(turn == 5 ? 12 : 2);
        if (SCENARIO == NEGATIVE)
            vTaskDelay(FIXED ? 0xFFFFFFFF : began + 10 - xTickCount); /* NEGATIVE */
    }
}

NOINLINE void obey(int command)
{
    switch (command) {
    case 1: rounds += 3; break;
    case 2: rounds ^= 5; break;
    case 3: if (FIXED) enable(0); break;
    case 4: rounds <<= 1; break;
    case 5: if (FIXED) vTaskResume(records + 1); break;
    case 6: rounds = 9; break;
    case 7: rounds--; break;
    case 8: if (SCENARIO == POLLS_COMMAND) is_ready = 1; break;
    case 9: if (SCENARIO == POLLS_POINTER) *answer = 1; break;
    case 10: if (SCENARIO == POLLS_ELEMENT) is_done[rounds] = 1; break;
    }
}

void supervisor(void)
{
    if (SCENARIO == POLLS_TASK || SCENARIO == POLLS_ENDED)
        if (level == !FIXED) /* POLLS_TASK */ /* POLLS_ENDED */
            is_ready = 1;
    if (SCENARIO == POLLS_ENDED)
        vTaskDelete();
    if (SCENARIO == HOLDER) {
        vTaskDelay(3);
        vTaskSuspend(records + 1); /* HOLDER */
        xQueueSemaphoreTake(&bus);
    }
    for (;;) {
        vTaskDelay(5);
        obey(level);
    }
}

void IRQ1_Handler(void)
{
    if (SCENARIO == HOLDER)
        obey(level);
}

__attribute__((noipa)) void xTaskCreate(void (*function)(void))
{
    create(records + 2, "supervisor", function, 2, stacks[2]);
}

int main(void)
{
    bus.senders.xListEnd.xItemValue = bus.receivers.xListEnd.xItemValue = -1;
    data.senders.xListEnd.xItemValue = data.receivers.xListEnd.xItemValue = -1;
    data.head = &data, bus.count = 1; /* a semaphore, and a mutex */
    *(volatile uint8_t *)0xE000E400 = 0xF0; /* NEVER_ENABLED */ /* POLLS_HANDLER */
    if (SCENARIO == HOLDER)
        enable(1);
    create(records + 1, "worker", worker, 1, stacks[1]);
    xTaskCreate(supervisor);
    vTaskStartScheduler(); /* NO_ROOM */
    for (;;)
        ;
}
