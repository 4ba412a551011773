/* Tasks that pass items through queues. SCENARIO chooses how. */
#include "mutex.h"

enum { DRAINED, SEND_LOCKED, OWN_QUEUE, CALLBACK, BOTH_LISTEN, HANDLER_DRAINS, KEPT, SHARED, REUSED };

queue lock, requests, replies, bus;
volatile int work;

NOINLINE void xQueueGenericSend(queue *to)
{
    while (to->count == 2)
        prvBlock(&to->senders);
    to->count++;
    prvWake(&to->receivers);
}

NOINLINE void xQueueReceive(queue *from)
{
    while (!from->count)
        prvBlock(&from->receivers);
    from->count--;
    prvWake(&from->senders);
}

void consumer(void)
{
    for (int served = 0;; served++) {
        xQueueReceive(&requests);
        xQueueSemaphoreTake(&lock);
        xQueueGiveMutexRecursive(&lock);
        if (SCENARIO == BOTH_LISTEN && served < 2)
            xQueueGenericSend(&replies);
    }
}

NOINLINE void transfer(int address)
{
    xQueueReceive(&bus); /* KEPT */
    if (address == work + 2)
        return;
    xQueueGenericSend(&bus);
    __asm__ volatile(""); /* no tail call */
}

void producer(void)
{
    for (int address = 0; SCENARIO == KEPT; address++)
        transfer(address);
    if (SCENARIO == CALLBACK)
        xQueueReceive(&replies); /* CALLBACK */
    for (int n = 0; n < 8 && (SCENARIO == OWN_QUEUE || SCENARIO == HANDLER_DRAINS); n++) {
        xQueueGenericSend(&replies); /* OWN_QUEUE */
        if (n < 3)
            xQueueReceive(&replies);
    }
    if (SCENARIO == SEND_LOCKED)
        xQueueSemaphoreTake(&lock);
    for (int n = 0; n < 8; n++) {
        xQueueGenericSend(&requests); /* SEND_LOCKED */
        if (SCENARIO == BOTH_LISTEN)
            xQueueReceive(&replies);
    }
    for (;;)
        vTaskWait(&xSuspendedTaskList);
}

void IRQ0_Handler(void)
{
    if (SCENARIO == HANDLER_DRAINS)
        xQueueReceive(&replies);
}

void sharer(void)
{
    while (SCENARIO == SHARED) {
        xQueueReceive(&bus);
        vTaskWait(&xDelayedTaskList1);
        xQueueGenericSend(&bus);
    }
}

void successor(void)
{
    for (;;)
        vTaskWait(&xSuspendedTaskList);
}

void idle(void)
{
    if (SCENARIO == REUSED) {
        enlist(records + 1, &xDelayedTaskList1);
        create(records + 1, "successor", successor, 2, stacks[1]);
        YIELD();
    }
    for (;;)
        work++; /* rest */
}

int main(void)
{
    lock.senders.xListEnd.xItemValue = lock.receivers.xListEnd.xItemValue = -1;
    requests = replies = bus = lock;
    bus.head = &bus, bus.count = 1; /* a semaphore */
    requests.head = replies.head = stacks;
    create(records + 0, "IDLE", idle, 0, stacks[0]);
    create(records + 1, SCENARIO == CALLBACK ? "Tmr Svc" : "producer", SCENARIO == SHARED ? sharer : producer, 2, stacks[1]);
    create(records + 2, "consumer", SCENARIO == SHARED ? sharer : consumer, 1, stacks[2]);
    start();
}
