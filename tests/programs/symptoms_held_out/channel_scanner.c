/* scans_done == 40 on m3 at -Os: the radio's interrupt is ignored until a status line is printed, and short scans end before that. */
/* After https://github.com/jgromes/RadioLib/issues/657 */
#include "board.h"

static volatile uint8_t scan_time, accept_events, scan_over;
volatile char console;
uint32_t scans_done, scans_abandoned;

NOINLINE void finished(void) { for (;;) ; }

static void radio_event(void)
{
    if (accept_events)
        scan_over = 1;
}

void on_tick(void)
{
    if (scan_time && --scan_time == 0)
        radio_event();
}

NOINLINE void print(const char *text)
{
    for (; *text; text++) {
        console = *text;
        for (volatile int bit = 0; bit < 30; bit++)
            ;
    }
}

NOINLINE void begin_scan(unsigned channel)
{
    accept_events = 0; /* GUILTY FIX: s/0/1/ */
    scan_over = 0;
    scan_time = 2 + channel % 3;
    print(channel % 2 ? "scanning\n" : "scanning the next uplink channel\n");
    accept_events = 1; /* GUILTY */
}

static int await_scan(void)
{
    uint32_t start = ticks;
    while (!scan_over)
        if (ticks - start > 8)
            return 0;
    return 1;
}

int main(void)
{
    timer_start();
    for (unsigned channel = 0; channel < 40; channel++) {
        begin_scan(channel);
        if (await_scan())
            scans_done++;
        else
            scans_abandoned++;
    }
    finished();
}
