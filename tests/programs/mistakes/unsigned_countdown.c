/* hang on m3 rv32 at -O0: an unsigned counter is never less than zero. */
#include "board.h"

NOINLINE void finished(void) { for (;;) ; }

volatile uint32_t display;

static void count_down(unsigned from)
{
    for (unsigned left = from; left >= 0; left--) /* GUILTY FIX: s/>=/>/ */
        display = left;
}

int main(void)
{
    count_down(5);
    finished();
}
