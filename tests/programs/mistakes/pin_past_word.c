/* wake_count == 3 on m3 m0 rv32: a bit of a 64-bit mask is made by shifting an int. */
#include "board.h"

NOINLINE void finished(void) { for (;;) ; }

volatile uint8_t pins[] = {3, 15, 35};
uint64_t wake_mask;
int wake_count;

NOINLINE void wake_on(int pin)
{
    wake_mask |= 1 << pin; /* GUILTY FIX: s/1 <</1ull <</ */
}

int main(void)
{
    for (int n = 0; n < 3; n++)
        wake_on(pins[n]);
    for (uint64_t rest = wake_mask; rest; rest >>= 1)
        wake_count += rest & 1;
    finished();
}
