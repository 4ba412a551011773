/* Correct. Its compiler overflows on the way to results, or pushes registers only for their room. */
#include "board.h"

struct wide { uint64_t low, high; };
struct reading { int32_t channel : 10, level : 9; };
volatile int32_t position = 5, gain = -1200;
volatile uint64_t uptime = 86419704;
volatile struct reading reading = { 3, -100 };
int32_t history[8] = { 1, 2, 3, 4, 5, 6, 7, 8 };
int32_t previous, scaled, level, noise, upper;
uint64_t micros;

NOINLINE void report(void)
{
    __asm volatile("");
}

NOINLINE int32_t before(const int32_t *values, int32_t at)
{
    return values[at - 1];
}

NOINLINE uint32_t next_random(void)
{
    static uint32_t state = 12345;
    return state = state * 1664525u + 1013904223u;
}

NOINLINE struct wide widen(uint64_t a, uint64_t b)
{
    return (struct wide){ a * b, a + b };
}

NOINLINE uint64_t upper_of(uint64_t a, uint64_t b)
{
    return widen(a, b).high;
}

int main(void)
{
    previous = before(history, position);
    scaled = gain * 1000;
    level = reading.level;
    micros = uptime * 1000;
    for (int turn = 0; turn < 20; turn++)
        noise = next_random() >> 20;
    upper = upper_of(position, 5);
    report();
    for (;;)
        ;
}
