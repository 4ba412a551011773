/* glitches == 0 on rv32 at -O2: the handler stores the next frame over the one that is being unpacked. */
/* After https://github.com/cleanflight/cleanflight/issues/1512 */
#include "board.h"

#define CHANNELS 8

static volatile uint8_t frame[2 * CHANNELS];
static volatile uint32_t frame_done, unpacking;
static uint16_t channels[CHANNELS];
uint32_t glitches, frames, attitude;

NOINLINE void finished(void) { for (;;) ; }

/* The sticks tremble between 1023 and 1024. */
void on_tick(void)
{
    uint16_t stick = 1023 + ticks % 2;
    for (int i = 0; i < CHANNELS; i++) { /* GUILTY FIX: s/for/if (!unpacking) for/ */
        frame[2 * i] = stick;
        frame[2 * i + 1] = stick >> 8;
    }
    frame_done = 1;
}

NOINLINE int unpack(void)
{
    if (!frame_done)
        return 0;
    frame_done = 0; /* GUILTY FIX: s/;/; unpacking = 1;/ */
    for (int i = 0; i < CHANNELS; i++)
        channels[i] = frame[2 * i] | frame[2 * i + 1] << 8;
    return 1; /* GUILTY FIX: s/return/unpacking = 0; return/ */
}

NOINLINE void stabilise(uint32_t rounds)
{
    while (rounds--)
        attitude = attitude * 5 + channels[rounds % CHANNELS];
}

int main(void)
{
    timer_start();
    while (frames < 200) {
        if (unpack()) {
            for (int i = 0; i < CHANNELS; i++)
                if (channels[i] < 1000 || channels[i] > 1050)
                    glitches++;
            frames++;
        }
        stabilise(150 + frames * 37 % 250);
    }
    finished();
}
