/* millivolts == 3299 on m3 rv32 at -O2: a product overflows, and the division is by shifts. */
#include "board.h"

NOINLINE void finished(void) { for (;;) ; }

volatile int32_t reading = 1048575;
int32_t millivolts;

NOINLINE int32_t scaled(int32_t raw)
{
    int32_t product = raw * 3300; /* GUILTY FIX: s/int32_t product = raw/int64_t product = 1ll * raw/ */
    return product / 1048576;
}

int main(void)
{
    millivolts = scaled(reading);
    finished();
}
