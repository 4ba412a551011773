/* Its variables lie over cc65's start-up code. With SLIP, its sum is wrong. */
#include <stdio.h>

unsigned char steps[80];
unsigned total;

int main(void)
{
    unsigned char i;
    for (i = 0; i < sizeof steps; ++i)
        steps[i] = i;
    for (i = 0; i < 5; ++i)
#ifdef SLIP
        total = steps[i]; /* SLIP */
#else
        total += steps[i];
#endif
    printf("total %u\n", total);
    return 0;
}
