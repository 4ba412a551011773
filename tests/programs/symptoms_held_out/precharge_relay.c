/* hang on m3 at -O0: a new watchdog's timer number is zero, so its first kick cancels a timer that belongs to someone else. */
/* After https://github.com/uw-midsun/firmware_xiv/pull/299 */
#include "board.h"

#define TIMERS 4
#define NO_TIMER 0xff

struct watchdog { uint8_t timer; uint32_t period; };

static volatile struct { uint32_t left; void (*expired)(void); } timers[TIMERS];
static struct watchdog heartbeat;
volatile uint8_t charged, link_lost, relay;

NOINLINE void finished(void) { for (;;) ; }

void on_tick(void)
{
    for (int i = 0; i < TIMERS; i++)
        if (timers[i].left && --timers[i].left == 0)
            timers[i].expired();
}

static uint8_t start_timer(uint32_t delay, void (*expired)(void))
{
    for (uint8_t i = 0; i < TIMERS; i++) {
        if (timers[i].left == 0) {
            timers[i].expired = expired;
            timers[i].left = delay;
            return i;
        }
    }
    return NO_TIMER;
}

static void cancel_timer(uint8_t timer)
{
    if (timer != NO_TIMER)
        timers[timer].left = 0;
}

static void on_charged(void) { charged = 1; }
static void on_silence(void) { link_lost = 1; }

static void watchdog_kick(struct watchdog *dog)
{
    cancel_timer(dog->timer);
    dog->timer = start_timer(dog->period, on_silence);
}

static void watchdog_start(struct watchdog *dog, uint32_t period)
{
    dog->period = period; /* GUILTY FIX: s/period;/period; dog->timer = NO_TIMER;/ */
    watchdog_kick(dog); /* GUILTY */
}

int main(void)
{
    timer_start();
    start_timer(25, on_charged);
    watchdog_start(&heartbeat, 10);
    while (!charged) {
        wait_ticks(2);
        watchdog_kick(&heartbeat);
    }
    relay = 1;
    finished();
}
