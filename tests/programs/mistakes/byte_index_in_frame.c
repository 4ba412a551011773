/* hang on m3 rv32 at -O0: an index of a byte is always below its limit. */
#include "board.h"

NOINLINE void finished(void) { for (;;) ; }

uint8_t table[300];

int main(void)
{
    for (uint8_t i = 0; i < sizeof table; i++) /* GUILTY FIX: s/uint8_t/unsigned/ */
        table[i] = 0;
    finished();
}
