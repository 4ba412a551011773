/* mean == 23 on m3 m0 rv32: each sample is divided by the count before they are added up. */
#include "board.h"

NOINLINE void finished(void) { for (;;) ; }

volatile int samples[8] = {23, 22, 23, 23, 22, 25, 23, 23}, count = 8;
int mean;

int main(void)
{
    int sum = 0;
    for (int n = 0; n < count; n++)
        sum += samples[n] / count; /* GUILTY FIX: s/ . count// */
    mean = sum; /* FIX: s/sum/sum >> 3/ */
    finished();
}
