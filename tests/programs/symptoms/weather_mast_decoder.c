/* hang on rv32 at -Os: the position in a pulse train has eight bits and goes in twos, so it wraps before the end of a full train. */
/* After https://github.com/RFD-FHEM/SIGNALDuino/pull/228 */
#include "board.h"

#define MOST_PULSES 255

static uint8_t pulses[MOST_PULSES + 1];
static uint8_t pulse_count;
uint32_t ones, trains;

NOINLINE void finished(void) { for (;;) ; }

NOINLINE void capture(unsigned heard)
{
    pulse_count = 0;
    for (unsigned i = 0; i < heard && pulse_count < MOST_PULSES; i++)
        pulses[pulse_count++] = i % 6 < 2 ? 2 : 1;
}

NOINLINE uint32_t decode(void)
{
    uint32_t found = 0, level = 0;
    uint8_t at = 0; /* GUILTY FIX: s/uint8_t/uint16_t/ */
    while (at < pulse_count) {
        if (pulses[at] == 2)
            level ^= 1;
        found += level;
        at += 2;
    }
    return found;
}

int main(void)
{
    static const uint16_t lengths[] = {88, 140, 96, 300, 72};
    for (int i = 0; i < 5; i++) {
        capture(lengths[i]);
        ones += decode();
        trains++;
    }
    finished();
}
