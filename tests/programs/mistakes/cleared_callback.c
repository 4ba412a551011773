/* crash on m3 rv32: a callback is tested, withdrawn by the handler, and then called. */
#include "board.h"

static void (*volatile callback)(uint32_t);
volatile uint32_t calls, total;

NOINLINE void finished(void) { for (;;) ; }

static void add(uint32_t amount) { total += amount; }

void on_tick(void)
{
    callback = NULL;
}

NOINLINE void notify(uint32_t amount)
{
    if (callback) { /* GUILTY FIX: s/if .callback./void (*kept)(uint32_t) = callback; if (kept)/ */
        calls++;
        callback(amount); /* GUILTY FIX: s/callback/kept/ */
    }
}

int main(void)
{
    timer_start();
    for (uint32_t round = 0; ticks < 200; round++) {
        callback = add;
        for (uint32_t i = 0; i < round * 2654435761u >> 29; i++)
            total++;
        notify(round);
    }
    finished();
}
