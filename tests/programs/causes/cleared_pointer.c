/* null_pointer: a shutdown clears a pointer that is still in use. */
#include "board.h"

struct port {
    uint32_t mode, sent;
} uart;
struct port *console;

NOINLINE void power_save(void)
{
    console = NULL; /* GUILTY FIX: s/NULL/&uart/ */
}

NOINLINE void send(void) { console->sent++; }

int main(void)
{
    console = &uart;
    timer_start();
    for (;;) {
        send();
        wait_ticks(10);
        if (ticks > 50)
            power_save();
        wait_ticks(10);
    }
}
