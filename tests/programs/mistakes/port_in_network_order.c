/* hang on m3 rv32: a port is compared as it came over the wire. */
#include "board.h"

NOINLINE void finished(void) { for (;;) ; }

volatile uint8_t wire[] = {0xC0, 0x01, 0x00, 0x35};
struct header { uint16_t source, destination; } received;

NOINLINE uint16_t next_port(void)
{
    for (unsigned n = 0; n < sizeof received; n++)
        ((uint8_t *)&received)[n] = wire[n];
    return received.destination; /* GUILTY FIX: s/received.destination/__builtin_bswap16(received.destination)/ */
}

int main(void)
{
    while (next_port() != 53)
        ;
    finished();
}
