/* Correct. The handlers' stack ends where a task's begins, and the task's is small. */
#include "board.h"

struct { long handlers[256], task[64]; } stacks __attribute__((aligned(16)));
volatile int total;

NOINLINE void finished(void) { for (;;); }

NOINLINE int measure(void)
{
    volatile int samples[4] = {1, 2, 3, 4};
    return samples[total & 3];
}

NOINLINE void serve(void) { total += measure(); }

#ifdef __riscv
__attribute__((naked, noinline)) void call_on(long *top, void (*function)(void))
{
    __asm__("addi sp, sp, -16; sw ra, 0(sp); sw s1, 4(sp); mv s1, sp; mv sp, a0; jalr a1;"
            "mv sp, s1; lw ra, 0(sp); lw s1, 4(sp); addi sp, sp, 16; ret");
}

void on_tick(void) { call_on(stacks.task, serve); }
#else
/* The attribute makes it align `sp` before it first uses it. */
__attribute__((interrupt)) void SysTick_Handler(void)
{
    ticks++;
    serve();
}

__attribute__((naked, noinline)) void call_on(long *top, void (*function)(void))
{
    __asm__("msr psp, r0; movs r2, #2; msr control, r2; isb; sub r0, #256; msr msp, r0; bx r1");
}
#endif

NOINLINE void task(void)
{
    timer_start();
    wait_ticks(3);
    finished();
}

int main(void)
{
    call_on(stacks.task + 64, task);
}
