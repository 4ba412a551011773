/* Plays PWM sequences, and measures the temperature. For an nRF52. */
#include "chip.h"

enum { PWM0 = 0x4001C000, TEMP = 0x4000C000, TIMER0 = 0x40008000 };

uint16_t duties[4] = {10, 20, 30, 40};

int main(void)
{
    console_start();
    REG(PWM0 + 0x500) = 1, REG(PWM0 + 0x508) = 1000, REG(PWM0 + 0x50C) = 4; /* 1 ms */
    for (uint32_t sequence = PWM0 + 0x520; sequence <= PWM0 + 0x540; sequence += 0x20)
        REG(sequence) = (uint32_t)duties, REG(sequence + 4) = 4, REG(sequence + 8) = 0;
    REG(PWM0 + 0x514) = 2, REG(PWM0 + 0x200) = 1 << 4;
    REG(TIMER0) = 1, REG(PWM0 + 8) = 1;
    UNTIL(REG(PWM0 + 0x104));
    REG(TIMER0 + 0x40) = 1;
    show("milliseconds", (REG(TIMER0 + 0x540) + 500) / 1000);
    REG(TEMP) = 1;
    UNTIL(REG(TEMP + 0x100));
    show("quarters", REG(TEMP + 0x508));
    for (;;)
        ;
}
