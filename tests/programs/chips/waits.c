/* Waits that end on silicon. SCENARIO chooses one. */
#include "chip.h"

enum { BREAK, DIRECTION, COMPARE_TRIGGER, OUT_OF_RANGE, LOCKED, MATCH, PAUSE, ASLEEP };
enum { TIM2 = 0x40000000, ADC1 = 0x40012400, IWDG = 0x40003000 };
enum { WDT = 0x40010000, RTC = 0x4000B000 };

volatile uint32_t events;

NOINLINE void finished(void) { for (;;) ; }

#ifdef NRF
void Peripheral_Handler(void) { REG(RTC + 0x100) = 0, events++; }

int main(void)
{
    REG(WDT + 0x504) = 300, REG(WDT + 0x50C) = 0, REG(WDT) = 1;
    REG(RTC + 0x508) = 4095, REG(RTC + 0x304) = 1, REG(RTC) = 1;
    enable_irq(11);
    while (events < 3)
        __asm__ volatile("wfi");
    finished();
}
#else
void Peripheral_Handler(void)
{
    if (REG(UART_SR) & 0x20)
        (void)REG(UART_RX);
    events = REG(UART_SR) & (SCENARIO == MATCH ? 1 << 17 : 1 << 11);
    if (events)
        REG(UART_CR1) = UART_ON;
}

int main(void)
{
    console_start();
    REG(TIM2 + 0x2C) = 999;
    switch (SCENARIO) {
    case BREAK:
        REG(UART_CR1) |= 1;
        UNTIL(!(REG(UART_CR1) & 1));
        break;
    case DIRECTION:
        REG(TIM2) = 0x21;
        UNTIL(REG(TIM2) & 0x10);
        UNTIL(!(REG(TIM2) & 0x10));
        break;
    case COMPARE_TRIGGER:
        REG(ADC1 + 8) = 1 << 20 | 4 << 17 | 1;
        REG(TIM2 + 4) = 5 << 4, REG(TIM2 + 0x38) = 500, REG(TIM2) = 1;
        UNTIL(REG(ADC1) & 2);
        break;
    case OUT_OF_RANGE:
        REG(ADC1 + 0x34) = 3, REG(ADC1 + 0x24) = 2000, REG(ADC1 + 4) = 1 << 23;
        REG(ADC1 + 8) = 3, REG(ADC1 + 8) = 3;
        UNTIL(REG(ADC1) & 1);
        break;
    case LOCKED:
        REG(IWDG + 8) = 1;
        UNTIL(REG(IWDG + 8) == 0xFFF);
        break;
    case MATCH:
    case PAUSE:
        REG(UART + 4) = '\n' << 24 | 1 << 23, REG(UART + 20) = 35;
        REG(UART_CR1) |= 0x20 | (SCENARIO == MATCH ? 1 << 14 : 1 << 26);
        enable_irq(UART_IRQ);
        UNTIL(events);
    }
    finished();
}
#endif
