/* torn == 0 on m3 rv32: a request is raised, and only then is its packet filled. */
#include "board.h"

static volatile uint8_t packet[400], is_ready;
volatile uint32_t torn;

NOINLINE void finished(void) { for (;;) ; }

void on_tick(void)
{
    if (!is_ready)
        return;
    for (int at = 0; at < 400; at += 3)
        if (packet[at] != packet[0]) {
            torn++;
            break;
        }
    is_ready = 0;
}

NOINLINE void send(uint8_t value)
{
    is_ready = 1; /* GUILTY FIX: s/is_ready = 1;// */
    for (int at = 0; at < 400; at++)
        packet[at] = value;
} /* FIX: s/}/is_ready = 1; }/ */

int main(void)
{
    timer_start();
    for (int value = 1; value < 12; value++) {
        send(value);
        while (is_ready)
            ;
    }
    finished();
}
