/* checksum == 1000 on m3 rv32 at -O0: a local sum has no first value. */
#include "board.h"

NOINLINE void finished(void) { for (;;) ; }

uint32_t checksum;

static void scramble(void)
{
    volatile uint32_t noise[12];
    for (int i = 0; i < 12; i++)
        noise[i] = 0x55555555;
}

static uint32_t sum_of(int count)
{
    uint32_t sum; /* FIX: s/sum/sum = 0/ */
    for (int i = 1; i <= count; i++)
        sum ^= i; /* GUILTY */
    return sum;
}

int main(void)
{
    scramble();
    checksum = sum_of(1000);
    finished();
}
