#include "kernel.h"

volatile int scenario, sink;
static task records[4];
static uintptr_t stacks[4][WORDS] __attribute__((aligned(16)));

NOINLINE void xQueueGenericSendFromISR(void) { sink++; }
NOINLINE void post(void) { xQueueGenericSendFromISR(); sink++; }
void IRQ0_Handler(void) { post(); }
void IRQ1_Handler(void) { post(); }

NOINLINE void wait_for_sample(int channel)
{
    vTaskWait(&xDelayedTaskList1); /* wait */
    sink = channel;
}

NOINLINE void fill(void)
{
    volatile char text[sizeof stacks[0] + 16];
    for (unsigned i = 0; i < sizeof text; i++)
        text[i] = 0;
}

void sensor(void) { for (;;) wait_for_sample(7); }
void logger(void) { for (;;) vTaskWait(&xSuspendedTaskList); }
void idle(void) { for (;;) sink++; }

void worker(void)
{
    if (scenario == 1)
        fill();
#ifndef __riscv
    *(volatile uint32_t *)0xE000E400 = 0x8040;
    *(volatile uint32_t *)0xE000E100 = 3;
#endif
    sink = 1; /* working */
    configASSERT(sink == 0); /* assertion */
}

int main(void)
{
    create(records + 0, "idle", idle, 0, stacks[0]);
    create(records + 1, "sensor", sensor, 2, stacks[1]);
    create(records + 2, "logger", logger, 2, stacks[2]);
    create(records + 3, "worker", worker, 1, stacks[3]);
    start();
}
