/* Drivers in the manner of ST's, under the name by which a debugger knows those. */
#include "chip.h"

enum { HAL_OK, HAL_ERROR };
typedef struct {
    volatile uint32_t *port, *is_done, is_busy;
    uint32_t baud;
    void (*on_sent)(void);
} handle;

NOINLINE int HAL_UART_Init(handle *uart)
{
    if (uart->baud < 300)
        return HAL_ERROR; /* REFUSAL */
    uart->port[2] = 8000000 / uart->baud;
    return HAL_OK;
}

NOINLINE void HAL_UART_Transmit_IT(handle *uart)
{
    uart->is_busy = 1;
    uart->port[3] |= 0x40;
}

__attribute__((weak)) void HAL_UART_TxCpltCallback(void) {}

NOINLINE void HAL_UART_IRQHandler(handle *uart)
{
    uart->port[3] &= ~0x40;
    uart->is_busy = 0;
    HAL_UART_TxCpltCallback();
    if (uart->on_sent)
        uart->on_sent();
}

NOINLINE void HAL_UART_Receive_IT(handle *uart, volatile uint32_t *is_done)
{
    uart->is_done = is_done;
}

NOINLINE void HAL_NVIC_EnableIRQ(int irq) { enable_irq(irq); }

NOINLINE void HAL_Delay(uint32_t length)
{
    for (uint32_t start = ticks; ticks - start < length;)
        ;
}
