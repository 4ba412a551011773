/* A program as ST's generator lays it out. SCENARIO chooses its mistake. */
#include "stm32f1xx_hal.h"

enum { NONE, REFUSED, DELAYED, UNROUTED, MISSPELT, REGISTERED, HANDED_OVER, BY_DMA, ENABLED_LATER };
enum { DMA = 0x4002006C };

handle uart, *volatile active = &uart;

volatile uint32_t lines;

void HAL_UART_TxCompleteCallback(void) { lines++; }

NOINLINE void finished(void) { for (;;) ; }

static void Error_Handler(void)
{
    interrupts_off();
    for (;;)
        ;
}

void Peripheral_Handler(void)
{
    HAL_UART_IRQHandler(active);
    if (SCENARIO == DELAYED) {
        HAL_Delay(2); /* DELAYED */
        active->baud++;
    }
    if (SCENARIO == ENABLED_LATER)
        enable_irq(TIM3_IRQ);
}

int main(void)
{
    console_start();
    timer_start();
    uart.port = &REG(UART);
    uart.baud = SCENARIO == REFUSED ? 96 : 9600; /* BAUD */
    if (HAL_UART_Init(&uart) != HAL_OK) /* REFUSED */
        Error_Handler(); /* REPORT */
    if (SCENARIO != UNROUTED)
        HAL_NVIC_EnableIRQ(UART_IRQ);
    HAL_UART_Transmit_IT(&uart); /* UNROUTED */
    UNTIL(!uart.is_busy);
    if (SCENARIO == REGISTERED)
        uart.on_sent = HAL_UART_TxCompleteCallback;
    if (SCENARIO == HANDED_OVER)
        HAL_UART_Receive_IT(&uart, &lines);
    if (SCENARIO == BY_DMA) {
        REG(DMA + 4) = 1, REG(DMA + 8) = UART_RX, REG(DMA + 12) = (uint32_t)&lines;
        REG(DMA) = 1;
    }
    if (SCENARIO >= MISSPELT) {
        uart.port[3] |= 0x20;
        UNTIL(lines); /* MISSPELT */
    }
    finished();
}
