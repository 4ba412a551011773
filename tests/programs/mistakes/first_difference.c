/* total_rise == 7 on m3 rv32 at -O0: the first of many turns reads before its array. */
#include "board.h"

NOINLINE void finished(void) { for (;;) ; }

struct { int32_t offset, levels[200]; } trace = {500};
int32_t total_rise;

static int32_t rise(int count)
{
    int32_t sum = 0;
    for (int i = 0; i < count; i++) /* FIX: s/i = 0/i = 1/ */
        sum += trace.levels[i] - trace.levels[i - 1]; /* GUILTY */
    return sum;
}

int main(void)
{
    for (int i = 100; i < 200; i++)
        trace.levels[i] = 7;
    total_rise = rise(200);
    finished();
}
