/* out_of_bounds_write: an interrupt handler's ring buffer wraps one slot late. */
#include "board.h"

struct {
    uint32_t head;
    uint32_t events[16];
    void (*drain)(void);
} queue;
volatile uint32_t drained;

static void drain(void) { drained++; }

void on_tick(void)
{
    queue.events[queue.head] = 0x70000000 | ticks << 4; /* GUILTY */
    queue.head = queue.head < 16 ? queue.head + 1 : 0; /* FIX: s/16/15/ */
}

int main(void)
{
    queue.drain = drain;
    timer_start();
    for (;;) {
        wait_ticks(90);
        queue.drain();
    }
}
