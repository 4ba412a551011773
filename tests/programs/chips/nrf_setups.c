/* One mistake in each set-up of a peripheral, unless RIGHT is defined. For an nRF52. */
#include "chip.h"

enum { CRYSTAL, UART_MODE, TIMER_UNSTARTED, EVENT_OFF, INTERRUPT_CLEARED, WRONG_EVENT, WRONG_KEY };
enum { HALF_FED = WRONG_KEY + 1, CHANNEL_OFF, SEEN_AND_STOPPED, STOP_SHORT, STOPPED };
enum { PPI = 0x4001F000, SAADC = 0x40007000, SAADC_IRQ = 7 };
enum { CLOCK = 0x40000000, UARTE1 = 0x40028000, TIMER0 = 0x40008000, RTC1 = 0x40011000 };
enum { WDT = 0x40010000, TIMER0_IRQ = 8 };

volatile uint32_t events;
char text[] = "ab";

NOINLINE void finished(void) { for (;;) ; }

void Peripheral_Handler(void)
{
    if (SCENARIO == CHANNEL_OFF && REG(SAADC + 0x104))
        REG(SAADC + 0x104) = 0, events++;
    if (SCENARIO == SEEN_AND_STOPPED)
        REG(TIMER0 + 0x308) = SLIP(1 << 16, 0); /* SEEN_AND_STOPPED */
    if (SCENARIO != CHANNEL_OFF && REG(TIMER0 + 0x140)) {
        REG(TIMER0 + 0x140) = 0;
        events++;
    }
}

int main(void)
{
    console_start();
    REG(TIMER0 + 0x540) = 200, REG(TIMER0 + 0x544) = 100;
    switch (SCENARIO) {
    case CRYSTAL:
        REG(CLOCK + SLIP(0, 8)) = 1;
        UNTIL(REG(CLOCK + 0x104)); /* CRYSTAL */
        break;
    case UART_MODE:
        REG(UARTE1 + 0x500) = SLIP(1, 8); /* UART_MODE */
        REG(UARTE1 + 0x544) = (uint32_t)text, REG(UARTE1 + 0x548) = 2;
        REG(UARTE1 + 8) = 1;
        UNTIL(REG(UARTE1 + 0x120));
        break;
    case TIMER_UNSTARTED:
        REG(TIMER0 + SLIP(8, 0)) = 1; /* TIMER_UNSTARTED */
        UNTIL(REG(TIMER0 + 0x140));
        break;
    case EVENT_OFF:
        REG(RTC1 + 0x540) = 10;
        REG(RTC1 + 0x344) = SLIP(1, 1 << 16); /* EVENT_OFF */
        REG(RTC1) = 1;
        UNTIL(REG(RTC1 + 0x140));
        break;
    case INTERRUPT_CLEARED:
    case WRONG_EVENT:
        if (SCENARIO == WRONG_EVENT)
            REG(TIMER0 + 0x304) = SLIP(1 << 17, 1 << 16); /* WRONG_EVENT */
        else
            REG(TIMER0 + SLIP(0x308, 0x304)) = 1 << 16; /* INTERRUPT_CLEARED */
        enable_irq(TIMER0_IRQ);
        REG(TIMER0) = 1;
        UNTIL(events);
        break;
    case HALF_FED:
        REG(WDT + 0x504) = 100, REG(WDT + 0x508) = SLIP(3, 1), REG(WDT) = 1;
        for (int round = 0; round < 200; round++) {
            REG(WDT + 0x600) = 0x6E524635; /* HALF_FED */
            say("working\n");
        }
        break;
    case CHANNEL_OFF:
        REG(SAADC + 0x510) = 1, REG(SAADC + 0x62C) = (uint32_t)text, REG(SAADC + 0x630) = 1;
        REG(SAADC + 0x304) = 2, REG(SAADC) = 1;
        REG(PPI + 0x510) = TIMER0 + 0x140;
        REG(PPI + 0x514) = SAADC + 4; /* CHANNEL_OFF */
        REG(PPI + 0x504) = SLIP(0, 1);
        enable_irq(SAADC_IRQ);
        REG(TIMER0) = 1;
        UNTIL(events);
        break;
    case SEEN_AND_STOPPED:
        REG(TIMER0 + 0x200) = 1, REG(TIMER0 + 0x304) = 1 << 16;
        enable_irq(TIMER0_IRQ);
        REG(TIMER0) = 1;
        while (events < 3)
            __asm volatile("wfe");
        break;
    case STOP_SHORT:
    case STOPPED:
        REG(TIMER0 + 0x200) = SCENARIO == STOPPED ? 1 : SLIP(1 << 8, 1); /* STOP_SHORT */
        REG(TIMER0 + 0x304) = 1 << 16;
        enable_irq(TIMER0_IRQ);
        REG(TIMER0) = 1;
        UNTIL(REG(TIMER0 + 0x144));
        if (SCENARIO == STOPPED)
            REG(TIMER0 + SLIP(4, 12)) = 1; /* STOPPED */
        while (events < 3)
            __asm volatile("wfe");
        break;
    case WRONG_KEY:
        REG(WDT + 0x504) = 100, REG(WDT) = 1;
        for (int round = 0; round < 200; round++) {
            REG(WDT + 0x600) = SLIP(1, 0x6E524635); /* WRONG_KEY */
            say("working\n");
        }
    }
    finished();
}
