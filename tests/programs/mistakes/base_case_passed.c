/* hang on m3: a recursion steps over its end, and its stack leaves RAM with no fault. */
#include "board.h"

NOINLINE void finished(void) { for (;;) ; }

volatile int32_t result, start = 7;

NOINLINE int32_t descend(int32_t level)
{
    volatile int32_t kept = level;
    if (level == 0) /* FIX: s/==/<=/ */
        return 0;
    return descend(level - 2) + kept; /* GUILTY */
}

int main(void)
{
    result = descend(start);
    finished();
}
