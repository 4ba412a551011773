/* use_after_free: a timer is freed while it is still on the list. */
#include <stdlib.h>
#include "board.h"

struct timer {
    uint32_t due[4];
    void (*expire)(void);
} *armed;
volatile uint32_t expired;
uint32_t *volatile samples;

static void expire(void) { expired++; }

NOINLINE void cancel(struct timer *timer)
{
    free(timer); /* GUILTY FIX: s/free\(timer\)// */
    expired = 0;
}

NOINLINE void sample(void)
{
    samples = malloc(sizeof(struct timer));
    for (unsigned i = 0; i < sizeof(struct timer) / 4; i++)
        samples[i] = 0x70000000;
}

int main(void)
{
    armed = malloc(sizeof *armed);
    armed->expire = expire;
    timer_start();
    wait_ticks(5);
    cancel(armed);
    wait_ticks(5);
    sample();
    for (;;) {
        wait_ticks(20);
        armed->expire();
    }
}
