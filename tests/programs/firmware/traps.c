/* RISC-V. Traps and tasks that come back to the wrong place. SCENARIO chooses one. */
#define create xTaskCreateStatic
#include "kernel.h"

enum { STEPPED_OVER, SAME_CALL, OTHER_HANDLER, RETURNS };

static task record;
static uintptr_t stack[WORDS] __attribute__((aligned(16)));
volatile unsigned calls;

__attribute__((interrupt, aligned(4))) void serve(void)
{
    if (SCENARIO == STEPPED_OVER)
        __asm__ volatile("csrr t0, mepc; addi t0, t0, 4; csrw mepc, t0" ::: "t0");
    calls++; /* SAME_CALL */
}

void work(void)
{
    if (SCENARIO == OTHER_HANDLER)
        __asm__ volatile("csrw mtvec, %0" ::"r"(serve)); /* OTHER_HANDLER */
    vTaskWait(&pxReadyTasksLists[1]);
    calls = 0;
} /* RETURNS */

int main(void)
{
#if HAS_KERNEL
    create(&record, "work", work, 1, stack);
    start();
#endif
    __asm__ volatile("csrw mtvec, %0" ::"r"(serve));
    for (;;)
        __asm__ volatile("ecall");
}
