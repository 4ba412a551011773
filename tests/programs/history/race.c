/* A lost update: `deposit` is not atomic, but its timer is too slow for a plain run to show it. */
#include "board.h"

volatile uint32_t balance, interest, spare;

void on_tick(void)
{
    balance++;
    interest++;
}

NOINLINE void nothing(void) { __asm__ volatile(""); }
void (*volatile lock)(void) = nothing;
void (*volatile real_lock)(void) = interrupts_off;

NOINLINE void deposit(void)
{
    lock();
    balance = balance + 10; /* RACE */
    interrupts_on();
}

NOINLINE void begin(void) { spare++; }
NOINLINE void done(void) { spare++; }

int main(void)
{
    timer_start();
    begin();
    for (int i = 0; i < DEPOSITS; i++) {
        deposit();
        for (volatile int delay = 0; delay < DELAY; delay++)
            ;
    }
    done();
    for (;;)
        ;
}
