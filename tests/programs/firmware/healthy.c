/* No bug: the ways in which programs go on for ever. SCENARIO chooses one. */
#include "board.h"

enum {
    ENDED, TICKING, ASLEEP, LONG_DELAY, COUNTDOWN, POLLING, RECEIVING, PRESCALED, HALTED_ON_ERROR,
    HASHING, RUNNING_FLAG, SUPERLOOP, SCANNING, FAR_LIMIT, SHORT_DELAYS, SLOW_STEPS, SLOW_RETRIES,
    BYTE_COUNTER, FALLING_COUNTER, SHORT_COUNTDOWNS, HANDLERS_ONLY, LONG_COUNTDOWN, SLOW_PROBE,
    WIDE_MASK,
};

volatile uint32_t seconds, has_input, is_running = 1, has_failed, sink;
static volatile struct { uint8_t is_due, runs; } jobs[8];

void on_tick(void)
{
    static uint32_t count;
    if ((SCENARIO == PRESCALED || SCENARIO == SLOW_RETRIES) && ++count == 100000000)
        seconds++;
    if (SCENARIO == HALTED_ON_ERROR)
        has_failed = 1;
}

void IRQ0_Handler(void) { has_input = 1; }

NOINLINE uint32_t hashed(uint32_t value) { return value * 1664525 + 1013904223; }

int main(void)
{
    timer_start();
    switch (SCENARIO) {
    case HANDLERS_ONLY:
#ifndef __riscv
        *(volatile uint32_t *)0xE000ED10 = 2; /* sleep on exit */
#endif
    case TICKING:
        for (;;)
            __asm__ volatile("wfi");
    case ASLEEP:
        while (is_running)
            __asm__ volatile("wfi");
        break;
    case LONG_DELAY:
        wait_ticks(2000000000);
        break;
    case COUNTDOWN:
        for (uint32_t left = 2000000000; left; left--)
            __asm__ volatile("");
        break;
    case POLLING:
#ifdef __riscv
        while (!(*(volatile uint8_t *)0x10000005 & 1))
#else
        while (!(*(volatile uint32_t *)0x40004004 & 2))
#endif
            ;
        break;
    case RECEIVING:
#ifndef __riscv
        *(volatile uint32_t *)0xE000E100 = 1;
        while (!has_input)
            ;
#endif
        break;
    case PRESCALED:
        while (!seconds)
            ;
        break;
    case HALTED_ON_ERROR:
        wait_ticks(2);
        if (has_failed) for (;;) ;
        break;
    case HASHING:
        for (uint32_t value = 1; value; )
            value = hashed(value);
        break;
    case RUNNING_FLAG:
        while (is_running)
            sink = hashed(sink);
        break;
    case SUPERLOOP:
        for (;;)
            if (has_input)
                has_input = 0, sink++;
    case SCANNING:
        for (;;)
            for (int job = 0; job < 8; job++)
                if (jobs[job].is_due)
                    jobs[job].runs++;
    case SHORT_DELAYS:
        for (;;)
            for (uint8_t turn = 0; turn < 20; turn++)
                __asm__ volatile("" : "+r"(turn));
    case SLOW_STEPS:
        for (uint32_t left = 2000000000; left; left--)
            wait_ticks(10);
        break;
    case SLOW_RETRIES:
        while (!seconds)
            wait_ticks(10);
        break;
    case BYTE_COUNTER:
        for (volatile uint8_t phase = 0;;) {
            phase++;
            sink = phase;
        }
    case FALLING_COUNTER:
        for (int32_t position = 0;;) {
            position--;
            sink = position;
        }
    case SHORT_COUNTDOWNS:
        for (;;)
            for (int32_t left = 20; left >= 0; left--)
                sink += left;
    case LONG_COUNTDOWN:
        for (uint64_t left = 3ull << 32 | has_input; left--;)
            __asm__ volatile("");
        break;
    case SLOW_PROBE:
        for (uint32_t n = 0; !jobs[(n & 3) + (n >> 29 & 4)].runs; n++)
            ;
        break;
    case WIDE_MASK:
        for (uint32_t n = 1; (n & 0x7FFFFFFF) != has_input; n++)
            ;
        break;
    case FAR_LIMIT:
        for (sink = 0; sink != 3000000000u; sink++)
            ;
    }
    sink = 0;
}
