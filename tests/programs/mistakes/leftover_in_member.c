/* crash on m3 rv32 at -Os: a member is never set, and holds what an earlier call left there. */
#include "board.h"

NOINLINE void finished(void) { for (;;) ; }

struct port { int baud, bits; void (*on_error)(int); int stop; };
volatile int sink;

NOINLINE void scribble(void)
{
    volatile uint32_t words[32];
    for (int n = 0; n < 32; n++)
        words[n] = 0xD0001001;
    sink = words[0];
}

NOINLINE void open_port(struct port *port)
{
    sink = port->baud + port->bits + port->stop;
    if (port->on_error)
        port->on_error(1);
}

NOINLINE void set_up(void)
{
    struct port port; /* FIX: s/port;/port = {0};/ */
    port.baud = 9600;
    port.bits = 8; /* GUILTY */
    port.stop = 1; /* GUILTY */
    open_port(&port); /* GUILTY */
}

int main(void)
{
    scribble();
    set_up();
    finished();
}
