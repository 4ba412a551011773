/* One mistake in each set-up of a peripheral, unless RIGHT is defined. For an F1. */
#include "chip.h"

enum {
    PLL, RECEIVER, SPI_OFF, SPI_UNSENT, COUNTER_OFF, COUNTER_CLEARED, SHORT_COUNTER, ADC_UNSTARTED,
    DMA_REQUEST, DMA_RELOAD, I2C_ADDRESS, TIMER_SILENT, EDGE_MASKED, WRONG_SOURCE, WRONG_KEY,
    NOT_REARMED, PLL_UNFED,
    /* These have none. */
    STARTED_BY_HANDLER, POLLED_AFTER_HANDLER, TWO_PORTS,
};
enum { TIM3 = 0x40000400, SPI1 = 0x40013000, I2C1 = 0x40005400, IWDG = 0x40003000 };
enum { ADC1 = 0x40012400, DMA = 0x40020000, CHANNEL7 = DMA + 0x80, EXTI = 0x40010400 };
enum { USART1 = 0x40013800 };

volatile uint32_t events;

NOINLINE void finished(void) { for (;;) ; }

void Peripheral_Handler(void)
{
    if (SCENARIO == WRONG_SOURCE) {
        if (REG(UART_SR) & 0x20)
            events = REG(UART_RX);
    } else if (SCENARIO == NOT_REARMED) {
        events = REG(UART_RX) == 'y';
        REG(UART_CR1) &= ~SLIP(0x20, 0); /* NOT_REARMED */
    } else if (active_irq() == TIM3_IRQ) {
        REG(TIM3 + 0x10) = 0;
        events++;
    } else {
        REG(EXTI + 20) = 1 << 4;
        if (SCENARIO == EDGE_MASKED)
            events++;
        else
            REG(TIM3) = 1;
    }
}

NOINLINE void report(void)
{
    if (events)
        finished();
}

NOINLINE int is_set(uint32_t address, uint32_t flag)
{
    if (REG(address) & flag)
        return 1;
    return 0;
}

NOINLINE void send(const char *text)
{
    if (SCENARIO != DMA_RELOAD || SLIP(0, 1))
        REG(CHANNEL7) &= ~1;
    REG(CHANNEL7 + 12) = (uint32_t)text;
    REG(CHANNEL7 + 4) = 2; /* DMA_RELOAD */
    REG(CHANNEL7) |= 1;
    UNTIL(REG(DMA) & 1 << 25);
    REG(DMA + 4) = 1 << 25;
}

int main(void)
{
    console_start();
    REG(TIM3 + 0x2C) = 999;
    switch (SCENARIO) {
    case PLL:
        REG(RCC) |= 1 << 16;
        UNTIL(REG(RCC) & 1 << 17);
        REG(RCC + 4) = 0x1D << 16;
        if (SLIP(0, 1))
            REG(RCC) |= 1 << 24;
        UNTIL(REG(RCC) & 1 << 25); /* PLL */
        break;
    case PLL_UNFED:
        REG(RCC + 4) = 0x1D << 16;
        REG(RCC) |= SLIP(1 << 24, 1 << 24 | 1 << 16);
        UNTIL(REG(RCC) & 1 << 25); /* PLL_UNFED */
        break;
    case RECEIVER:
        REG(UART_CR1) = SLIP(0x2008, 0x200C); /* RECEIVER */
        say("?");
        UNTIL(is_set(UART_SR, 0x20));
        break;
    case SPI_OFF:
        REG(SPI1) = SLIP(0x304, 0x344); /* SPI_OFF */
        REG(SPI1 + 12) = 0x9F;
        UNTIL(REG(SPI1 + 8) & 1);
        break;
    case SPI_UNSENT:
        REG(SPI1) = 0x344;
        if (SLIP(0, 1))
            REG(SPI1 + 12) = 0xFF;
        UNTIL(REG(SPI1 + 8) & 1); /* SPI_UNSENT */
        break;
    case COUNTER_OFF:
        REG(TIM3) = SLIP(0x80, 0x81); /* COUNTER_OFF */
        UNTIL(REG(TIM3 + 0x24) >= 500);
        break;
    case COUNTER_CLEARED:
        REG(TIM3) = 1;
        REG(TIM3) = SLIP(0, REG(TIM3)) | 0x80; /* COUNTER_CLEARED */
        REG(TIM3) |= 4;
        UNTIL(REG(TIM3 + 0x10) & 1);
        break;
    case SHORT_COUNTER:
        REG(TIM3 + 0x2C) = ~0u;
        REG(TIM3) = 1;
        UNTIL(REG(TIM3 + 0x24) >= SLIP(100000, 10000)); /* SHORT_COUNTER */
        break;
    case ADC_UNSTARTED:
        REG(ADC1 + 8) = 1;
        if (SLIP(0, 1))
            REG(ADC1 + 8) = 1;
        UNTIL(REG(ADC1) & 2); /* ADC_UNSTARTED */
        break;
    case DMA_REQUEST:
    case DMA_RELOAD:
        REG(UART_CR3) = SCENARIO == DMA_REQUEST ? SLIP(0x40, 0x80) : 0x80; /* DMA_REQUEST */
        REG(CHANNEL7 + 8) = UART_TX;
        REG(CHANNEL7) = 0x90;
        send("ab");
        send("cd");
        break;
    case I2C_ADDRESS:
        REG(I2C1) = 0x101;
        UNTIL(REG(I2C1 + 20) & 1);
        REG(I2C1 + 16) = SLIP(0x48, 0x48 << 1); /* I2C_ADDRESS */
        UNTIL(REG(I2C1 + 20) & 2);
        break;
    case TIMER_SILENT:
        REG(TIM3 + 0x0C) = SLIP(0x100, 1); /* TIMER_SILENT */
        enable_irq(TIM3_IRQ);
        REG(TIM3) = 1;
        while (events < 3)
            __asm__ volatile("wfi");
        break;
    case EDGE_MASKED:
        REG(EXTI + 8) = 1 << 4;
        REG(EXTI) = SLIP(4, 1 << 4); /* EDGE_MASKED */
        enable_irq(EXTI4_IRQ);
        UNTIL(events);
        break;
    case WRONG_SOURCE:
        enable_irq(UART_IRQ);
        REG(UART_CR1) |= SLIP(0x80, 0x20); /* WRONG_SOURCE */
        UNTIL(events);
        break;
    case NOT_REARMED:
        enable_irq(UART_IRQ);
        REG(UART_CR1) |= 0x20;
        for (;;)
            if (events)
                report();
    case WRONG_KEY:
        REG(IWDG) = 0x5555, REG(IWDG + 8) = 100, REG(IWDG) = 0xCCCC;
        for (int round = 0; round < 200; round++) {
            REG(IWDG) = SLIP(0xAAA, 0xAAAA); /* WRONG_KEY */
            say("working\n");
        }
        break;
    case STARTED_BY_HANDLER:
    case POLLED_AFTER_HANDLER:
        REG(EXTI + 8) = REG(EXTI) = 1 << 4;
        REG(TIM3 + 0x0C) = SCENARIO == STARTED_BY_HANDLER;
        enable_irq(EXTI4_IRQ);
        enable_irq(TIM3_IRQ);
        UNTIL(SCENARIO == STARTED_BY_HANDLER ? events : REG(TIM3 + 0x10) & 1);
        break;
    case TWO_PORTS:
        REG(USART1 + 12) = 0x2008;
        UNTIL((REG(USART1) | REG(UART_SR)) & 0x20);
    }
    finished();
}
