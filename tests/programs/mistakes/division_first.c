/* millivolts == 2417 on m3 m0 rv32: a reading is divided by its range before it is scaled. */
#include "board.h"

NOINLINE void finished(void) { for (;;) ; }

volatile uint32_t reading = 3000;
uint32_t millivolts;

NOINLINE uint32_t scaled(uint32_t raw)
{
    uint32_t share = raw / 4095; /* GUILTY FIX: s/raw . 4095/raw/ */
    return share * 3300; /* FIX: s/share . 3300/(uint32_t)(share * 0.80586)/ */
}

int main(void)
{
    millivolts = scaled(reading);
    finished();
}
