#include "board.h"

#define MTIME ((volatile uint32_t *)0x0200BFF8)
#define MTIMECMP ((volatile uint32_t *)0x02004000)
#define PERIOD 320

static void schedule_tick(void)
{
    MTIMECMP[0] = MTIME[0] + PERIOD;
    MTIMECMP[1] = 0;
}

/* A program may define this to handle exceptions. */
__attribute__((weak)) void on_exception(long cause)
{
    for (;;)
        ;
}

__attribute__((interrupt, aligned(4))) void trap_handler(void)
{
    long cause;
    __asm__ volatile("csrr %0, mcause" : "=r"(cause));
    if (cause >= 0) {
        on_exception(cause);
        return;
    }
    schedule_tick();
    ticks++;
    on_tick();
}

__attribute__((naked, section(".vectors"))) void _start(void)
{
    __asm__(".option push; .option norelax; la gp, __global_pointer$; .option pop;"
            "la sp, _estack; la tp, _tls; la t0, trap_handler; csrw mtvec, t0; j c_start");
}

void timer_start(void)
{
    schedule_tick();
    __asm__ volatile("csrs mie, %0" ::"r"(0x80));
    interrupts_on();
}

void interrupts_off(void) { __asm__ volatile("csrci mstatus, 8" ::: "memory"); }
void interrupts_on(void) { __asm__ volatile("csrsi mstatus, 8" ::: "memory"); }
