/* Reads a line by interrupt, and answers it. SCENARIO chooses its mistake. */
#include <stdio.h>
#include <string.h>

#include "stm32f1xx_hal_uart.h"

enum { NONE, UNROUTED, UNARMED, NOT_RESTARTED, OVERLONG, CUT_SHORT, BUFFERED, REFUSED };

struct {
    char letter[4];
    handle uart;
} serial;
char letter;
handle *volatile uart = &serial.uart;
volatile int is_ready;

int _write(int file, char *text, int size) { return HAL_UART_Transmit(uart, text, size), size; }
int _isatty(int file) { return 1; }
void Peripheral_Handler(void) { HAL_UART_IRQHandler(uart); }

NOINLINE void HAL_UART_RxCpltCallback(void)
{
    is_ready = letter == '\n'; /* NOT_RESTARTED */
#if SCENARIO != 3
    HAL_UART_Receive_IT(uart, &letter, 1);
#endif
}

NOINLINE void send(const char *text)
{
    HAL_UART_Transmit(uart, text, SCENARIO == CUT_SHORT ? sizeof text : strlen(text)); /* CUT_SHORT */
}

int main(void)
{
    uint32_t answer = 0;
    console_start();
    REG(UART_CR1) = UART_ON; /* UNARMED */
    uart->port = &REG(UART);
    if (SCENARIO != UNROUTED)
        HAL_NVIC_EnableIRQ(UART_IRQ);
    if (SCENARIO == OVERLONG)
        HAL_UART_Receive_IT(uart, serial.letter, 16); /* OVERLONG */
    else if (SCENARIO != UNARMED)
        HAL_UART_Receive_IT(uart, &letter, 1); /* UNROUTED */
    for (;;) {
        if (!is_ready)
            continue;
        is_ready = 0;
        if (SCENARIO == BUFFERED)
            printf("thank you %d times", serial.uart.left); /* BUFFERED */
        else
            send("thank you\n");
        HAL_UART_Ask(uart, SCENARIO == REFUSED ? 3 : 6, 1, 1, &answer); /* REFUSED */
        show("answer", answer);
        while (SCENARIO > OVERLONG)
            ;
    }
}
