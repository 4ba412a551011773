/* A function for each kind of result. */
#include "board.h"

#define PLAIN __attribute__((noipa))

enum status { BROKEN = -2, READY = 1 };
struct pair { int first, second; };
volatile int one = 1;
volatile double sink;

PLAIN int8_t narrow(void) { return -5 * one; }
PLAIN uint64_t wide(void) { return 5000000000 * one; }
PLAIN float single(void) { return 1.5f * one; }
PLAIN double precise(void) { return -0.25 * one; }
PLAIN enum status status(void) { return one ? BROKEN : READY; }
PLAIN void *pointer(void) { return (void *)(uintptr_t)(0x1234 * one); }
PLAIN struct pair pair(void) { return (struct pair){ one, 2 }; }
PLAIN void nothing(void) { sink = one; }

int main(void)
{
    sink = narrow();
    sink = wide();
    sink = single();
    sink = precise();
    sink = status();
    sink = (uintptr_t)pointer();
    sink = pair().first;
    nothing();
    for (;;)
        ;
}
