/* What portable test firmware may use, on Cortex-M and RISC-V alike. */
#include <stddef.h>
#include <stdint.h>

#define NOINLINE __attribute__((noinline, noclone))

extern volatile uint32_t ticks;

/* Starts a timer interrupt, about once in every 2,000 instructions. */
void timer_start(void);
void wait_ticks(uint32_t count);
void interrupts_off(void);
void interrupts_on(void);

/* A program may define this. The timer's handler calls it. */
void on_tick(void);
