/* No bugs. Each scenario looks like a mistake that is reported. */
#include "board.h"

volatile unsigned total;

#ifdef __riscv
#define READ(csr) ({ unsigned long value; __asm__ volatile("csrr %0, " #csr : "=r"(value)); value; })
#define WRITE(csr, value) __asm__ volatile("csrw " #csr ", %0" ::"r"(value) : "memory")

/* With no input yet, the call is made again. */
__attribute__((interrupt, aligned(4))) void read_key(void)
{
    if (*(volatile uint8_t *)0x10000005 & 1)
        WRITE(mepc, READ(mepc) + 4);
}

void restarted_call(void)
{
    WRITE(mtvec, read_key);
    for (;;)
        __asm__ volatile("ecall");
}

NOINLINE void finished(void) { for (;;); }

/* The interrupt comes just before the `wfi`, which would then wait for another. */
__attribute__((interrupt, aligned(4))) void wake(void)
{
    WRITE(mie, 0);
    WRITE(mepc, READ(mepc) + 4);
}

void skipped_sleep(void)
{
    WRITE(mtvec, wake);
    *(volatile uint64_t *)0x2004000 = 0;
    WRITE(mie, 1 << 7);
    __asm__ volatile("csrsi mstatus, 8; wfi");
    finished();
}

struct { long handler[128], task[128]; } stacks __attribute__((aligned(16)));
volatile int turns;

NOINLINE void serve(void)
{
    volatile int scratch[8];
    scratch[turns++ % 8] = 1;
    WRITE(mepc, READ(mepc) + 4);
}

/* It has a stack of its own below the task's, whose address takes two instructions. */
__attribute__((naked, aligned(4))) void enter(void)
{
    __asm__(".option push; .option norelax; csrw mscratch, sp; la sp, stacks + 512;"
            "addi sp, sp, -16; sw ra, 0(sp); call serve; lw ra, 0(sp); csrr sp, mscratch; mret; .option pop");
}

NOINLINE void ask(void)
{
    while (turns < 3)
        __asm__ volatile("ecall" ::: "a2", "a3", "a4", "a5", "memory");
    finished();
}

void interrupt_stack(void)
{
    WRITE(mtvec, enter);
    __asm__ volatile("mv sp, %0; call ask" ::"r"(stacks.task + 128));
}

NOINLINE void supervise(void)
{
    unsigned fold(unsigned);
    total = fold(2);
    finished();
}

/* RAM is mapped twice, and the stack is in the view at 1 GiB. */
void mapped_stack(void)
{
    static uint32_t table[1024] __attribute__((aligned(4096)));
    table[0x100] = table[0x200] = 0x80000000 >> 2 | 0xCF;
    WRITE(pmpaddr0, -1);
    WRITE(pmpcfg0, 0x1F);
    WRITE(satp, 1u << 31 | (uintptr_t)table >> 12);
    WRITE(mstatus, 1 << 11);
    WRITE(mepc, supervise);
    __asm__ volatile("li sp, 0x40200000; mret");
}
#else
void bit_band_scan(void)
{
    for (;;)
        for (volatile unsigned *bit = (unsigned *)0x22000000; bit < (unsigned *)0x22100000; bit++)
            total += *bit;
}
#endif

NOINLINE unsigned fold(unsigned depth)
{
    unsigned value = depth ? fold(depth - 1) : 1;
    for (int n = 0; n < 2000; n++)
        value = value * 33 + (value >> 7) + depth;
    return value;
}

void long_unwinding(void)
{
    for (;;)
        total += fold(400);
}

int main(void)
{
    SCENARIO();
    return 0;
}
