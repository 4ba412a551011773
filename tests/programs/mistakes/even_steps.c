/* hang on m3 rv32: a 16-bit index goes in twos, towards an odd end. */
#include "board.h"

NOINLINE void finished(void) { for (;;) ; }

volatile uint32_t sink;

NOINLINE void send_pairs(uint16_t length)
{
    for (uint16_t sent = 0; sent != length; sent += 2) /* GUILTY FIX: s/!=/</ */
        for (int bit = 0; bit < 16; bit++)
            sink = bit;
}

int main(void)
{
    send_pairs(7);
    finished();
}
