/* bad_pointer: a legal copy of a whole struct carries a bad callback; the copy is innocent. */
#include <string.h>
#include "board.h"

struct profile {
    char name[12];
    void (*start)(void);
} staged, active;
volatile uint32_t starts, size = sizeof(struct profile);

void start(void) { starts++; }

NOINLINE void stage(void)
{
    staged.name[0] = 'a';
    staged.start = (void (*)(void))0x70001001; /* GUILTY FIX: s/= .*;/= start;/ */
}

NOINLINE void activate(void) { memcpy(&active, &staged, size); }

int main(void)
{
    timer_start();
    stage();
    wait_ticks(5);
    activate();
    for (;;) {
        wait_ticks(20);
        active.start();
    }
}
