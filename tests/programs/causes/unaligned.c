/* unaligned_access on m0: a word is read from the middle of a packet. */
#include "board.h"

uint8_t packet[16] __attribute__((aligned(4)));
const uint32_t *field;
volatile uint32_t value;

NOINLINE void parse(const uint8_t *bytes)
{
    field = (const uint32_t *)(bytes + 3); /* GUILTY FIX: s/3\)/4)/ */
}

int main(void)
{
    timer_start();
    parse(packet);
    for (;;) {
        wait_ticks(10);
        value = *field;
    }
}
