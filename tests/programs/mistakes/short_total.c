/* energy == 300000 on m3 rv32 at -O0: a local sum wrapped round many turns before its end. */
#include "board.h"

NOINLINE void finished(void) { for (;;) ; }

uint32_t energy;
uint16_t watts = 100;

static uint32_t integrate(int seconds)
{
    uint16_t joules = 0; /* FIX: s/16/32/ */
    for (int i = 0; i < seconds; i++)
        joules += watts; /* GUILTY */
    return joules;
}

int main(void)
{
    energy = integrate(3000);
    finished();
}
