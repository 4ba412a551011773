/* load == 40000 on m3 rv32 at -O0: a signed local sum passes its largest value. */
#include "board.h"

NOINLINE void finished(void) { for (;;) ; }

int32_t load;
int16_t grams = 1000;

static int32_t weigh(int parcels)
{
    int16_t sum = 0; /* FIX: s/16/32/ */
    for (int i = 0; i < parcels; i++)
        sum += grams; /* GUILTY */
    return sum;
}

int main(void)
{
    load = weigh(40);
    finished();
}
