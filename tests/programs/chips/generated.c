/* A program as ST's generator lays it out. SCENARIO chooses its mistake. */
#include "stm32f1xx_hal.h"

enum { NONE, REFUSED, DELAYED, UNROUTED };

handle uart, *volatile active = &uart;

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
    finished();
}
