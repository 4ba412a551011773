/* bad_frames == 0 on rv32 at -O2: the handler may fill one buffer too many, which is the one that the main loop is reading. */
/* After https://github.com/EngineeringSpirit/FreeLwIP-Nios-II/issues/5 */
#include "board.h"

#define BUFFERS 4
#define LENGTH 24

static volatile uint8_t buffers[BUFFERS][LENGTH];
static volatile uint32_t filled, released;
static uint8_t serial;
uint32_t good_frames, bad_frames, dropped;

NOINLINE void finished(void) { for (;;) ; }

void on_tick(void)
{
    serial += 7;
    if (filled - released > BUFFERS) { /* GUILTY FIX: s/> BUFFERS/>= BUFFERS/ */
        dropped++;
        return;
    }
    volatile uint8_t *frame = buffers[filled % BUFFERS];
    uint8_t sum = 0;
    for (int i = 0; i < LENGTH - 1; i++) {
        uint8_t byte = serial + 3 * i;
        frame[i] = byte;
        sum += byte;
    }
    frame[LENGTH - 1] = sum;
    filled++;
}

NOINLINE void forward(uint8_t byte)
{
    for (volatile int gap = 16 + byte % 8; gap; gap--)
        ;
}

NOINLINE int relay_frame(const volatile uint8_t *frame)
{
    uint8_t sum = 0;
    for (int i = 0; i < LENGTH - 1; i++) {
        uint8_t byte = frame[i];
        forward(byte);
        sum += byte;
    }
    return sum == frame[LENGTH - 1];
}

int main(void)
{
    timer_start();
    while (released < 80) {
        if (filled == released)
            continue;
        if (relay_frame(buffers[released % BUFFERS]))
            good_frames++;
        else
            bad_frames++;
        released++;
    }
    finished();
}
