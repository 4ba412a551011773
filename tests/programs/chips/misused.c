/* What the models carry out, or pass over, and a real chip would refuse. */
#include "chip.h"

enum { UNCLOCKED, CLOCKED_LATE, NO_SLOW_CLOCK, FROM_FLASH, HASTY, UNROUTED_PIN, UNERASED, READ_ONLY, REUSED };
enum { TIM3 = 0x40000400, CLOCK = 0x40000000, RTC1 = 0x40011000, UARTE1 = 0x40028000 };
enum { FLASH_ACR = 0x40022000, AFIO = 0x40010000, NVMC = 0x4001E000, PAGE = 0xF0000 };

#ifndef RIGHT
const
#endif
char text[] = "hello";

NOINLINE void finished(void) { for (;;) ; }

int main(void)
{
#ifdef NRF
    if (SCENARIO == NO_SLOW_CLOCK) {
        REG(RTC1) = 1; /* NO_SLOW_CLOCK */
        REG(CLOCK + SLIP(0, 8)) = 1;
    }
    if (SCENARIO == FROM_FLASH) {
        REG(UARTE1 + 0x500) = 8;
        REG(UARTE1 + 0x544) = (uint32_t)text, REG(UARTE1 + 0x548) = 5;
        REG(UARTE1 + 8) = 1; /* FROM_FLASH */
        UNTIL(REG(UARTE1 + 0x120));
    }
    if (SCENARIO == REUSED) {
        static volatile char line[] = "count 1";
        REG(UARTE1 + 0x500) = 8;
        REG(UARTE1 + 0x544) = (uint32_t)line, REG(UARTE1 + 0x548) = 7;
        REG(UARTE1 + 8) = 1; /* REUSED */
        line[6] = SLIP('2', '1');
        UNTIL(REG(UARTE1 + 0x120));
    }
    if (SCENARIO == UNERASED) {
        REG(NVMC + 0x504) = 1;
        REG(PAGE) = 3;
        REG(PAGE) = SLIP(5, 0xFFFFFFFC); /* UNERASED */
    }
    if (SCENARIO == READ_ONLY) {
        REG(NVMC + 0x504) = SLIP(0, 1);
        REG(PAGE) = 3; /* READ_ONLY */
    }
#else
    if (SCENARIO == UNROUTED_PIN) {
        REG(AFIO + 8) = 0;
        REG(RCC + 0x18) = SLIP(4, 5);
        REG(AFIO + 8) = 2; /* UNROUTED_PIN */
        finished();
    }
    if (SCENARIO == HASTY) {
        REG(FLASH_ACR) = SLIP(1, 2);
        REG(RCC + 4) = 14 << 18; /* half the 8 MHz, times 16 */
        REG(RCC) |= 1 << 24;
        REG(RCC + 4) |= 2; /* HASTY */
        finished();
    }
    if (SCENARIO == UNCLOCKED)
        REG(TIM3) = 0; /* UNCLOCKED */
    else
        REG(TIM3 + 0x28) = SLIP(71, 0); /* CLOCKED_LATE */
    REG(LAST_ENABLE) = SCENARIO == UNCLOCKED ? SLIP(1, 2) : 2;
    REG(TIM3) = 1;
#endif
    finished();
}
