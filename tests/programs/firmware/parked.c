/* Switches the RISC-V timer off the usual way, with a deadline that never comes, and uses it later. */
#include "board.h"

#define MTIME (*(volatile uint64_t *)0x0200BFF8)
#define MTIMECMP (*(volatile uint64_t *)0x02004000)

volatile uint64_t now;

NOINLINE void parked(void) { now = MTIME; }
NOINLINE void ticked(void) { now = MTIME; }

int main(void)
{
    MTIMECMP = UINT64_MAX;
    parked();
    timer_start();
    wait_ticks(3);
    ticked();
    for (;;)
        now = MTIME;
}
