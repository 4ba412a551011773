/* hang on rv32 at -Og: a handler pauses by the clock that only the same interrupt advances. */
/* After https://github.com/GreyGnome/PinChangeInt/issues/6 */
#include "board.h"

static volatile uint32_t chime_pin, rung, wanted;
static uint32_t button_before;
uint32_t idle_passes;

NOINLINE void finished(void) { for (;;) ; }

NOINLINE uint32_t milliseconds(void) { return ticks; }

NOINLINE void pause_for(uint32_t length)
{
    uint32_t began = milliseconds();
    while (milliseconds() - began < length)
        ;
}

NOINLINE void ring(void)
{
    chime_pin = 1;
    pause_for(3);
    chime_pin = 0;
    rung++;
}

static void button_changed(uint32_t down)
{
    if (down)
        ring(); /* GUILTY FIX: s/ring../wanted = 1/ */
}

void on_tick(void)
{
    uint32_t button = ticks % 16 >= 12;
    if (button != button_before)
        button_changed(button);
    button_before = button;
}

int main(void)
{
    timer_start();
    while (rung < 2) {
        if (wanted) {
            wanted = 0;
            ring();
        }
        idle_passes++;
    }
    finished();
}
