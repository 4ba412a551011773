/* blinks == 9 on m3 rv32 at -O2: the time is compared with a sum that wraps before it does. */
#include "board.h"

static volatile uint32_t now = UINT32_MAX - 45;
uint32_t blinks;

NOINLINE void finished(void) { for (;;) ; }

void on_tick(void) { now++; }

NOINLINE uint32_t millis(void) { return now; }

int main(void)
{
    timer_start();
    uint32_t last = millis();
    while (ticks < 95) {
        if (millis() >= last + 10) { /* GUILTY FIX: s/>= last . 10/- last >= 10/ */
            last = millis();
            blinks++;
        }
    }
    finished();
}
