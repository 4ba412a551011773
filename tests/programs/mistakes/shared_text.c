/* garbled == 0 on m3 rv32 at -O2: a handler calls a function whose static result is in use. */
#include "board.h"

static volatile char panel;
uint32_t garbled;

NOINLINE void finished(void) { for (;;) ; }

static volatile char *unit_of(int is_metric)
{
    static volatile char text[2];
    text[0] = is_metric ? 'C' : 'F';
    return text;
}

void on_tick(void)
{
    panel = *unit_of(0); /* GUILTY FIX: s/\*unit_of.0./'F'/ */
}

int main(void)
{
    timer_start();
    while (ticks < 4) {
        volatile char *unit = unit_of(1);
        for (int column = 0; column < 100; column++)
            __asm__ volatile("nop");
        garbled += *unit != 'C';
    }
    finished();
}
