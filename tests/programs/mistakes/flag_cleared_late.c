/* received == 20 on m3 rv32: a flag is cleared after its work, and takes the next request with it. */
#include "board.h"

static volatile uint8_t ready;
static volatile uint32_t logged;
uint32_t received;

NOINLINE void finished(void) { for (;;) ; }

void on_tick(void)
{
    if (ticks % 4 == 1 && ticks < 80)
        ready = 1;
}

NOINLINE void receive(void)
{
    if (++received % 3 == 0)
        wait_ticks(5);
    logged++;
}

int main(void)
{
    timer_start();
    while (ticks < 90) {
        if (ready) {
            receive(); /* FIX: s/receive/ready = 0; receive/ */
            ready = 0; /* GUILTY FIX: s/ready = 0;// */
        }
    }
    finished();
}
