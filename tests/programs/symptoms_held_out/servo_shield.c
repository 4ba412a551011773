/* pulse_us == 1500 on rv32 at -Og: the driver remembers a fixed frequency and not the one it was given, and scales pulses by it. */
/* After https://github.com/eclipse-upm/upm/issues/211 */
#include "board.h"

#define OSCILLATOR_HZ 25000000u
#define STEPS 4096u

struct shield { uint32_t hz; uint16_t shortest_us, longest_us; };

volatile struct { uint8_t prescale; uint16_t off_at[4]; } chip;
static struct shield shield = {0, 1000, 2000};
uint32_t pulse_us;

NOINLINE void finished(void) { for (;;) ; }

NOINLINE void set_frequency(struct shield *board, uint32_t hz)
{
    board->hz = 60; /* GUILTY FIX: s/60/hz/ */
    chip.prescale = (OSCILLATOR_HZ + STEPS * hz / 2) / (STEPS * hz) - 1;
}

static uint16_t steps_for(const struct shield *board, uint32_t microseconds)
{
    uint32_t period = 1000000 / board->hz;
    return (microseconds * STEPS + period / 2) / period;
}

NOINLINE void set_angle(const struct shield *board, int channel, uint32_t degrees)
{
    uint32_t travel = board->longest_us - board->shortest_us;
    chip.off_at[channel] = steps_for(board, board->shortest_us + travel * degrees / 180);
}

NOINLINE uint32_t measure_pulse(int channel)
{
    uint32_t cycles = chip.off_at[channel] * (chip.prescale + 1);
    return (cycles + 125) / 250 * 10;
}

int main(void)
{
    static const uint8_t pose[4] = {20, 135, 90, 60};
    set_frequency(&shield, 50);
    for (int channel = 0; channel < 4; channel++)
        set_angle(&shield, channel, pose[channel]);
    pulse_us = measure_pulse(2);
    finished();
}
