/* A float waits in a register, which a handler uses too. */
#include "board.h"

volatile float given = 2.5f, other = 7.0f;

void on_tick(void)
{
    __asm volatile("vmov.f32 s0, #1.0" ::: "s0");
    other = 1; /* USED */
}

__attribute__((noipa)) float hold(float kept)
{
    while (ticks < 3)
        ;
    return kept;
}

int main(void)
{
    timer_start();
    given = hold(given);
    for (;;)
        ;
}
