/* out_of_bounds_write: a loop runs one element too far, into a callback. */
#include "board.h"

static struct {
    uint32_t samples[8];
    void (*on_full)(void);
} channel;
volatile uint32_t flushes, sample_count = 8;

static void flush(void) { flushes++; }

NOINLINE void calibrate(uint32_t count)
{
    for (uint32_t i = 0; i <= count; i++) /* FIX: s/<=/</ */
        channel.samples[i] = 0x70000000 + ticks; /* GUILTY */
}

int main(void)
{
    channel.on_full = flush;
    timer_start();
    wait_ticks(3);
    calibrate(sample_count);
    for (;;) {
        wait_ticks(200);
        channel.on_full();
    }
}
