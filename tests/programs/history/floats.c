/* Floats that stop being finite, and loops over floats that never end. CASE chooses one. */
#include <math.h>

#include "board.h"

enum { SOUND, DIVISION, ROOT, WIDE_DIVISION, NO_CONVERGENCE, ABSORBED };

volatile float reading = 2.44f, offset = 2.44f;
float level;
double wide;

NOINLINE void report(void)
{
    __asm volatile("");
}

void on_tick(void)
{
    static volatile float uptime;
    uptime = uptime * 0.5f + 1.0f;
}

NOINLINE float smoothed(float old, float fresh)
{
    return old + 0.25f * (fresh - old);
}

NOINLINE float sample(int turn)
{
    float span = reading - (turn == 3 && CASE != SOUND ? offset : 1.0f);
    if (CASE == ROOT)
        return sqrtf(span - 1.0f); /* ROOT */
    return 5.0f / span; /* DIVISION */
}

NOINLINE float root(float square)
{
    float guess = square;
    while (fabsf(guess * guess - square) > 1e-9f) /* NO_CONVERGENCE */
        guess = 0.5f * (guess + square / guess);
    return guess;
}

int main(void)
{
    if (CASE != NO_CONVERGENCE)
        timer_start();
    for (int turn = 0; turn < 400; turn++)
        level = smoothed(level, sample(turn));
    if (CASE == WIDE_DIVISION) {
        double span = (double)reading - offset;
        wide = 1.0 / span; /* WIDE_DIVISION */
        wide = wide * reading + 3.0;
    }
    if (CASE == NO_CONVERGENCE)
        level = root(reading);
    if (CASE == ABSORBED)
        for (float at = 16777000.0f * reading / offset; at < 16778000.0f; at += 1.0f) /* ABSORBED */
            level = at;
    report();
    for (;;)
        ;
}
