/* litres == 60 on m3 rv32: a count is read, worked on, and only then cleared. */
#include "board.h"

static volatile uint32_t pulses, shown;
uint32_t litres;

NOINLINE void finished(void) { for (;;) ; }

void on_tick(void)
{
    pulses += ticks <= 60;
}

NOINLINE void show(uint32_t rate)
{
    for (int digit = 0; digit < 40; digit++)
        shown = rate;
}

NOINLINE void poll(void)
{
    uint32_t seen = pulses; /* FIX: s/uint32_t.*;/interrupts_off(); uint32_t seen = pulses;/ */
    show(seen);
    pulses = 0; /* GUILTY FIX: s/;/; interrupts_on();/ */
    litres += seen;
}

int main(void)
{
    timer_start();
    while (ticks < 64)
        poll();
    finished();
}
