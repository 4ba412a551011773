/* hang on m3 m4 m0 rv32: tenths are added up until they equal one, which they never do. */
#include "board.h"

NOINLINE void finished(void) { for (;;) ; }

volatile int duty;

NOINLINE void fade_in(double step)
{
    for (float level = 0; level != 1; level += step) /* GUILTY FIX: s/!=/</ */
        duty = level * 100;
}

int main(void)
{
    fade_in(0.1);
    finished();
}
