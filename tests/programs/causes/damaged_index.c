/* out_of_bounds_write: an overrun changes an index, and a correct store then misses its array. */
#include "board.h"

struct {
    uint8_t raw[8];
    volatile uint32_t slot;
} rx;
struct {
    uint32_t counts[4];
    void (*volatile notify)(void);
} app;
volatile uint32_t notes, length = 9; /* FIX: s/9/8/ */

static void note(void) { notes++; }

NOINLINE void receive(uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        rx.raw[i] = 4 + notes; /* GUILTY */
}

NOINLINE void account(void) { app.counts[rx.slot] = 0x70000000 + ticks; }

int main(void)
{
    app.notify = note;
    timer_start();
    receive(length);
    for (;;) {
        wait_ticks(2);
        account();
        app.notify();
    }
}
