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
