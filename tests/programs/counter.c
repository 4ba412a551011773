/* Healthy: counts for ever, with the timer ticking. */
#include "board.h"

volatile uint32_t counter;
const char greeting[] = "hello";

NOINLINE uint32_t next_value(uint32_t value)
{
    return value + 1; /* INNER */
}

NOINLINE void count(void)
{
    uint32_t value = next_value(counter); /* CALL */
    counter = value; /* STORE */
}

int main(void)
{
    timer_start();
    for (;;)
        count(); /* LOOP */
}
