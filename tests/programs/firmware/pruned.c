/* Built with --gc-sections, which removes a function and leaves its records at 0. */
#include "board.h"

#define TEN(x) x x x x x x x x x x

volatile uint32_t sink;

NOINLINE void first(void) { sink++; }

void removed(uint32_t ghost)
{
    TEN(TEN(sink += ghost;))
}

NOINLINE void kept(uint32_t amount)
{
    sink += amount; /* KEPT */
}

int main(void)
{
    first();
    for (;;)
        kept(7);
}
