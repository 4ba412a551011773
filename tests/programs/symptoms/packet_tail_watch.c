/* hang on m3 at -O2: the end of a packet is awaited by sampling a phase that lasts a moment, and other work hides it. */
/* After https://github.com/sekigon-gonnoc/Pico-PIO-USB/pull/206 */
#include "board.h"

enum { IDLE, SHIFTING, TAIL };

static volatile uint32_t phase, bytes_left, tail_began;
uint32_t packets, log_sum;

NOINLINE void finished(void) { for (;;) ; }

/* Stands for the transmitter, which runs by itself. */
void on_tick(void)
{
    if (phase == TAIL) {
        phase = IDLE;
    } else if (phase == SHIFTING && --bytes_left == 0) {
        phase = TAIL;
        tail_began = 1;
    }
}

/* Now and then other work takes the processor for a while. */
NOINLINE void other_work(void)
{
    if (packets % 5 == 4)
        wait_ticks(2);
    log_sum += packets;
}

NOINLINE void send_packet(uint32_t length)
{
    tail_began = 0;
    bytes_left = length;
    phase = SHIFTING;
    while (!tail_began)
        ;
    other_work();
    while (phase < TAIL) ; /* GUILTY FIX: s/while .phase < TAIL. ;/wait_ticks(1);/ */
    packets++;
}

int main(void)
{
    timer_start();
    for (int i = 0; i < 8; i++) {
        send_packet(3 + i % 3);
        wait_ticks(2);
    }
    finished();
}
