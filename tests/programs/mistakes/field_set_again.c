/* control == 65 on m3 rv32 at -Os: a field is set a second time, with no clearing. */
#include "board.h"

NOINLINE void finished(void) { for (;;) ; }

volatile uint8_t control;
volatile int slow = 3, fast = 4;

NOINLINE uint8_t read_control(void) { return control; }
NOINLINE void write_control(uint8_t bits) { control = bits; }

NOINLINE void choose_rate(int rate)
{
    uint8_t bits = read_control();
    bits |= rate << 4; /* GUILTY FIX: s/bits \|=/bits = (bits & 15) |/ */
    write_control(bits);
}

int main(void)
{
    choose_rate(slow);
    write_control(read_control() + 1);
    choose_rate(fast);
    finished();
}
