/* total == 11 on m3 rv32: a block from an allocator that keeps no pointers is too short. */
#include "board.h"

NOINLINE void finished(void) { for (;;) ; }

static uint32_t cells[32];
static uint8_t lengths[32];
int total;

NOINLINE void *cell_malloc(size_t size)
{
    unsigned first = 0;
    while (lengths[first])
        first += lengths[first];
    lengths[first] = (size + 3) / 4;
    return cells + first;
}

NOINLINE void cell_free(void *block) { lengths[(uint32_t *)block - cells] = 0; }

int main(void)
{
    struct { int low, high; } *range = cell_malloc(sizeof range); /* GUILTY FIX: s/sizeof range/sizeof *range/ */
    volatile int *count = cell_malloc(sizeof *count);
    *count = 2;
    range->low = 1, range->high = 8;
    total = *count + range->low + range->high;
    cell_free(range);
    finished();
}
