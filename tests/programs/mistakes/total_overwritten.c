/* stock == 36 on m0 rv32: each item's count replaces the total. */
#include "board.h"

NOINLINE void finished(void) { for (;;) ; }

volatile uint32_t stock;
uint8_t counts[] = {3, 12, 7, 5, 9};

int main(void)
{
    for (unsigned i = 0; i < sizeof counts; i++)
        stock = counts[i]; /* GUILTY FIX: s/=/+=/ */
    finished();
}
