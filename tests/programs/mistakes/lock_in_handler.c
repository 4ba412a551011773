/* hang on m3 rv32 at -O2: a handler wants the lock of the code that it interrupted. */
#include "board.h"

static volatile uint8_t is_busy;
static volatile uint32_t port;

NOINLINE void finished(void) { for (;;) ; }

static void send(uint32_t word)
{
    while (is_busy)
        ;
    is_busy = 1;
    for (int bit = 0; bit < 200; bit++)
        port = word >> bit % 32;
    is_busy = 0;
}

void on_tick(void)
{
    if (ticks == 3)
        send(7); /* GUILTY FIX: s/send.*;/;/ */
}

int main(void)
{
    timer_start();
    while (ticks < 6)
        send(1);
    finished();
}
