/* Known work: `outer` calls `inner` three times, and `guard` is spoilt in round 7. */
#include "board.h"

#ifndef STEP
#define STEP 3
#endif

volatile uint32_t rounds, guard, sum;
uint32_t table[4];

NOINLINE void inner(uint32_t *slot, uint32_t amount)
{
    *slot += amount; /* INNER */
}

NOINLINE void outer(uint32_t round)
{
    for (volatile uint32_t i = 0; i < 3; i++)
        inner(&table[i], round < 3 ? round * 3 : round * STEP);
    guard = round == 7 ? 0xBAD : 0x600D; /* GUARD */
    rounds++;
}

NOINLINE void finished(void) { sum = ticks; }

int main(void)
{
    timer_start();
    for (uint32_t round = 1; round <= 200; round++)
        outer(round);
    finished();
    for (;;)
        ;
}
