/* Sets up interrupts and memory protection, and then waits without privilege. */
#include "io.h"

uint64_t task_stack[64] __attribute__((aligned(512)));
volatile uint32_t rounds;

NOINLINE void waiting(void)
{
    for (;;)
        rounds++;
}

#ifdef __riscv
#define CSR_WRITE(name, value) __asm__ volatile("csrw " #name ", %0" ::"r"((uintptr_t)(value)))

int main(void)
{
    REG(0xC000000 + 4 * 10) = 2;
    REG(0xC000000 + 4 * 3) = 5;
    REG(0xC002000) = 1 << 10 | 1 << 3;
    REG(0xC200000) = 2;
    CSR_WRITE(pmpaddr0, 0x80200000u >> 2 | 0x1F);
    CSR_WRITE(pmpaddr1, 0x80300000u >> 2);
    CSR_WRITE(pmpaddr2, 0x80301000u >> 2);
    CSR_WRITE(pmpcfg0, 0x0B1199);
    timer_start();
    waiting();
}
#else
int main(void)
{
    REG(0xE000ED1C) = 0x80u << 24; /* SVCall */
    REG(0xE000ED20) = 0xC0400000; /* SysTick, PendSV */
    REG(0xE000E404) = 0xC0 << 8; /* IRQ5 */
    interrupts_off();
    REG(0xE000E100) = REG(0xE000E200) = 1 << 5;
    timer_start();
#if __ARM_ARCH >= 8
    REG(0xE000ED98) = 0;
    REG(0xE000ED9C) = 0x10000000 | 3 << 1;
    REG(0xE000EDA0) = 0x1003FFE0 | 1;
    REG(0xE000ED98) = 3;
    REG(0xE000ED9C) = 0x38000000 | 1 << 1 | 1;
    REG(0xE000EDA0) = 0x3800FFE0 | 1;
    REG(0xE000ED94) = 5;
#elif __ARM_ARCH == 7
    REG(0xE000ED9C) = 0x00000000 | 16 | 0;
    REG(0xE000EDA0) = 6 << 24 | 17 << 1 | 1;
    REG(0xE000ED9C) = 0x20000000 | 16 | 3;
    REG(0xE000EDA0) = 1 << 28 | 3 << 24 | 15 << 1 | 1;
    REG(0xE000ED94) = 5;
#endif
    __asm__ volatile("msr psp, %0; msr control, %1; isb; bl waiting" ::"r"(task_stack + 64), "r"(3));
}
#endif
