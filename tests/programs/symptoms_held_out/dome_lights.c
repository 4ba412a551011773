/* hang on m3 at -Os: an animation logs to a serial port that this configuration never opened, and its queue fills. */
/* After https://github.com/drolsen/r2-periscope-lighting/issues/34 */
#include "board.h"

enum link { LINK_BUTTONS, LINK_SERIAL };

struct { enum link link; uint8_t brightness; } settings = {LINK_BUTTONS, 180};
static volatile uint8_t queue[32], head, tail, port_open, wire;
uint8_t lamps[6];
uint32_t frames;

NOINLINE void finished(void) { for (;;) ; }

void on_tick(void)
{
    if (port_open && tail != head) {
        wire = queue[tail];
        tail = (tail + 1) % sizeof queue;
    }
}

NOINLINE void serial_put(char c)
{
    uint8_t next = (head + 1) % sizeof queue;
    while (next == tail)
        ;
    queue[head] = c;
    head = next;
}

static void log_digit(unsigned digit)
{
    serial_put('0' + digit);
    serial_put('\n');
}

static void sweep(void)
{
    unsigned lit = frames % sizeof lamps;
    for (unsigned i = 0; i < sizeof lamps; i++)
        lamps[i] = i == lit ? settings.brightness : lamps[i] / 2;
    log_digit(lit); /* GUILTY FIX: s/log_digit/if (settings.link == LINK_SERIAL) log_digit/ */
    frames++;
}

int main(void)
{
    if (settings.link == LINK_SERIAL)
        port_open = 1;
    timer_start();
    while (frames < 30) {
        sweep();
        wait_ticks(3);
    }
    finished();
}
