/* hang on m3 rv32: a handler calls the delay that the program uses too. */
#include "board.h"

NOINLINE void finished(void) { for (;;) ; }

static volatile uint32_t presses;

NOINLINE void debounce(void)
{
    wait_ticks(2); /* GUILTY FIX: s/wait_ticks.*;// */
    presses++;
}

void on_tick(void)
{
    if (ticks == 5)
        debounce();
}

int main(void)
{
    timer_start();
    wait_ticks(1);
    while (!presses)
        ;
    finished();
}
