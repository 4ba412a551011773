/* hang on m3 at -Og: the stop condition is chained to the last byte, and a transfer of no bytes has none. */
/* After https://github.com/zephyrproject-rtos/zephyr/pull/34388 */
#include "board.h"

static volatile struct {
    uint32_t running, address, count, stop_after_last, stop_now;
    uint32_t stopped, refused;
} master;
uint32_t present;

NOINLINE void finished(void) { for (;;) ; }

/* Stands for the bus controller and two devices. */
void on_tick(void)
{
    if (!master.running)
        return;
    if (master.address != 0x1d && master.address != 0x20) {
        master.refused = 1;
        master.stop_now = 1;
    } else if (master.count && --master.count == 0 && master.stop_after_last) {
        master.stop_now = 1;
    }
    if (master.stop_now) {
        master.running = 0;
        master.stop_now = 0;
        master.stopped = 1;
    }
}

NOINLINE int bus_write(uint32_t address, uint32_t length)
{
    master.stopped = 0;
    master.refused = 0;
    master.address = address;
    master.count = length;
    master.stop_after_last = 1;
    master.running = 1; /* GUILTY FIX: s/master.running = 1;/master.stop_now = length == 0; master.running = 1;/ */
    while (!master.stopped)
        ;
    return master.refused ? -1 : 0;
}

int main(void)
{
    timer_start();
    bus_write(0x20, 2);
    for (uint32_t address = 0x18; address < 0x24; address++)
        if (bus_write(address, 0) == 0)
            present++;
    finished();
}
