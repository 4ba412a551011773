/* bad_vector_table on m3: the table is moved to a copy that lacks the timer's entry. */
#include "board.h"

#define VTOR (*(volatile uint32_t *)0xE000ED08)
extern void *const vectors[];
void *volatile ram_vectors[64] __attribute__((aligned(256)));

NOINLINE void relocate(void)
{
    for (int i = 0; i < 15; i++) /* FIX: s/15/16/ */
        ram_vectors[i] = vectors[i];
    VTOR = (uint32_t)ram_vectors; /* GUILTY */
}

int main(void)
{
    relocate();
    timer_start();
    for (;;)
        wait_ticks(10);
}
