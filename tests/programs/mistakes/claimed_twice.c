/* collisions == 0 on m3 rv32: a lock is tested and then set, and the handler takes it in between. */
#include "board.h"

static volatile uint8_t busy, handler_has_it;
static volatile uint32_t attempts, idle;
uint32_t collisions;

NOINLINE void finished(void) { for (;;) ; }

void on_tick(void)
{
    if (handler_has_it)
        busy = handler_has_it = 0;
    else if (!busy)
        busy = handler_has_it = 1;
}

NOINLINE int claim(void)
{
    if (busy) /* GUILTY */
        return 0;
    attempts++;
    busy = 1; /* GUILTY */
    return 1;
}

int main(void)
{
    timer_start();
    for (uint32_t round = 0; ticks < 200; round++) {
        for (uint32_t i = 0; i < round * 2654435761u >> 29; i++)
            idle++;
        int is_ours = claim(); /* FIX: s/int is_ours = claim..;/interrupts_off(); int is_ours = claim(); interrupts_on();/ */
        if (is_ours) {
            if (handler_has_it)
                collisions++;
            handler_has_it = 0;
            busy = 0;
        }
    }
    finished();
}
