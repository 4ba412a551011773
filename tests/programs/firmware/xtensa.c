#define NOINLINE __attribute__((noinline, noclone))

volatile unsigned counter, scenario;

NOINLINE unsigned twice(unsigned n)
{
    return 2 * n; /* twice */
}

NOINLINE void work(unsigned n)
{
    unsigned doubled = twice(n); /* call */
    counter = doubled; /* store */
}

NOINLINE void fail(void)
{
    if (scenario == 1)
        counter = *(volatile unsigned *)(scenario + 0x3FFE8000); /* unaligned */
    if (scenario == 2)
        *(volatile unsigned *)0x70000000 = 1; /* unmapped */
    while (scenario == 3)
        counter++;
    __asm__ volatile("ill"); /* illegal */
}

int main(void)
{
    __asm__ volatile("wsr.vecbase %0; wsr.ps %1; rsync" ::"r"(0x40110000), "r"(0x20));
    for (unsigned n = 1; n <= 5; n++)
        work(n); /* loop */
    fail();
    return 0;
}

__asm__(".text; .literal_position; .align 4; .globl _start;"
        "_start: movi a1, 0x3FFF0000; call0 main");
