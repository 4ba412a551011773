/* A serial driver in the manner of ST's, under the name by which a debugger knows those. */
#include "chip.h"

typedef enum { HAL_OK, HAL_ERROR, HAL_BUSY } status;
typedef struct {
    volatile uint32_t *port;
    char *next;
    unsigned left;
} handle;

void HAL_UART_RxCpltCallback(void);

NOINLINE status HAL_UART_Receive_IT(handle *uart, char *buffer, unsigned size)
{
    uart->next = buffer;
    uart->left = size;
    uart->port[3] |= 0x20;
    return HAL_OK;
}

NOINLINE void HAL_UART_IRQHandler(handle *uart)
{
    if (!(uart->port[0] & 0x20))
        return;
    *uart->next++ = uart->port[1];
    if (--uart->left)
        return;
    uart->port[3] &= ~0x20;
    HAL_UART_RxCpltCallback();
}

NOINLINE status HAL_UART_Transmit(handle *uart, const char *text, unsigned size)
{
    while (size--)
        put(*text++);
    return HAL_OK;
}

NOINLINE status HAL_UART_Ask(handle *uart, int device, int item, int size, uint32_t *answer)
{
    if (device % 2)
        return HAL_ERROR;
    *answer = device + item + size;
    return HAL_OK;
}

NOINLINE void HAL_NVIC_EnableIRQ(int irq) { enable_irq(irq); }
