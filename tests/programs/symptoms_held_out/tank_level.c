/* level_mm == 138 on m3 at -Os: an absent sensor reads as all ones, which passes the test for a finished measurement. */
/* After https://github.com/pololu/vl6180x-arduino/issues/14 */
#include "board.h"

enum { START, STATUS, RANGE };

#define DONE 0x04
#define TANK_MM 260

static volatile uint8_t plugged = 1, converting, device[3];
uint32_t level_mm, timeouts;

NOINLINE void finished(void) { for (;;) ; }

void on_tick(void)
{
    if (converting && --converting == 0) {
        device[RANGE] = 122;
        device[STATUS] = DONE;
    }
}

NOINLINE uint8_t bus_read(int index) { return plugged ? device[index] : 0xff; }

static void start_ranging(void)
{
    device[STATUS] = 0;
    converting = 2;
}

NOINLINE int read_range(void)
{
    uint32_t began = ticks;
    start_ranging();
    while (!(bus_read(STATUS) & DONE)) /* GUILTY FIX: s/!\(bus_read\(STATUS\) & DONE\)/bus_read(STATUS) != DONE/ */
        if (ticks - began > 6)
            return -1;
    return bus_read(RANGE);
}

int main(void)
{
    timer_start();
    for (int reading = 0; reading < 10; reading++) {
        plugged = reading < 7;
        int range = read_range();
        if (range < 0)
            timeouts++;
        else
            level_mm = TANK_MM - range;
    }
    finished();
}
