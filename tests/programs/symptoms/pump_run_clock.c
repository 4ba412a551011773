/* steps_back == 0 on m3 at -Og: a clock of two parts is read with interrupts on, and the handler carries between the two reads. */
/* After https://github.com/MCUdude/MicroCore/issues/82 */
#include "board.h"

static volatile uint8_t clock_low, clock_high;
static uint32_t previous;
uint32_t steps_back, running_time;

NOINLINE void finished(void) { for (;;) ; }

void on_tick(void)
{
    clock_low += 64;
    if (clock_low == 0)
        clock_high++;
}

NOINLINE uint32_t clock_now(void)
{
    uint32_t now = clock_high << 8; /* GUILTY FIX: s/uint32_t/interrupts_off(); uint32_t/ */
    now |= clock_low; /* GUILTY FIX: s/;/; interrupts_on();/ */
    return now;
}

NOINLINE void account(void)
{
    uint32_t now = clock_now();
    if (now < previous)
        steps_back++;
    else
        running_time += now - previous;
    previous = now;
}

int main(void)
{
    timer_start();
    while (ticks < 300)
        account();
    finished();
}
