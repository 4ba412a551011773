/* frame_bits == 11 on m3 rv32: every setting is copied but one. */
#include "board.h"

struct settings { uint32_t baud, data_bits, parity_bits, stop_bits; };

struct settings wanted = {9600, 8, 1, 1};
static volatile struct settings port;
uint32_t frame_bits;

NOINLINE void finished(void) { for (;;) ; }

NOINLINE void apply(const struct settings *settings)
{
    port.baud = settings->baud;
    port.data_bits = settings->data_bits; /* GUILTY FIX: s/;/; port.parity_bits = settings->parity_bits;/ */
    port.stop_bits = settings->stop_bits; /* GUILTY */
}

int main(void)
{
    apply(&wanted);
    frame_bits = 1 + port.data_bits + port.parity_bits + port.stop_bits;
    finished();
}
