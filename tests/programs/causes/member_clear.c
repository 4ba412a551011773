/* out_of_bounds_write: a member is cleared with the size of the struct that holds it. */
#include <string.h>
#include "board.h"

volatile uint32_t sent;

static void send(void) { sent++; }

struct port {
    struct {
        uint32_t crc, length;
    } rx;
    void (*volatile send)(void);
} port;

NOINLINE void restart(struct port *p)
{
    memset(&p->rx, 0, sizeof *p); /* GUILTY FIX: s/\*p/p->rx/ */
}

int main(void)
{
    port.send = send;
    timer_start();
    restart(&port);
    for (;;) {
        wait_ticks(2);
        port.send();
    }
}
