/* percent == 75 on m3 m4 m0 rv32: a fraction is worked out in integers, and then made a float. */
#include "board.h"

NOINLINE void finished(void) { for (;;) ; }

volatile int millivolts = 3900;
int percent;

NOINLINE float charge(int level)
{
    int above_empty = level - 3000;
    float part = above_empty / 1200; /* GUILTY FIX: s/1200/1200.0f/ */
    return part;
}

int main(void)
{
    percent = charge(millivolts) * 100 + 0.5f;
    finished();
}
