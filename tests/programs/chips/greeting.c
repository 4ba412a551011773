/* Sends a local by DMA. With WAITS, its function stays until that is done. */
#include <string.h>

#include "chip.h"

#ifdef NRF
#define START(text, size) \
    (REG(0x40028500) = 8, REG(0x40028544) = (uint32_t)text, REG(0x40028548) = size, REG(0x40028008) = 1)
#define IS_DONE REG(0x40028120)
#else
#define START(text, size) \
    (REG(UART_CR3) = 0x80, REG(0x40020084) = size, REG(0x40020088) = UART_TX, \
     REG(0x4002008C) = (uint32_t)text, REG(0x40020080) = 0x91)
#define IS_DONE (REG(0x40020000) & 1 << 25)
#endif

NOINLINE void send(const char *text) { START(text, strlen(text)); }

NOINLINE void greet(void)
{
    char text[16] = "good morning\n";
    send(text); /* GIVEN */
#ifdef WAITS
    UNTIL(IS_DONE);
#endif
}

NOINLINE void work(void)
{
    volatile uint32_t words[12];
    for (int i = 0; i < 12; i++)
        words[i] = 0x2E2E2E2E;
}

int main(void)
{
    console_start();
    greet();
    work();
    UNTIL(IS_DONE);
    for (;;)
        ;
}
