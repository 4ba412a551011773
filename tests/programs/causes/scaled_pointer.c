/* bad_pointer: a byte offset is added to a pointer to words. */
#include "board.h"

uint32_t pool[64];
uint32_t *block;
volatile uint32_t offset = 0x1c000000;

NOINLINE void select_block(uint32_t bytes)
{
    block = pool + bytes; /* GUILTY FIX: s/bytes;/bytes % 64;/ */
}

NOINLINE void stamp(void) { block[1] = ticks; }

int main(void)
{
    timer_start();
    select_block(offset);
    for (;;) {
        wait_ticks(15);
        stamp();
    }
}
