/* Each board's first serial port, and semihosting. */
#include "board.h"

#define REG(address) (*(volatile uint32_t *)(uintptr_t)(address))
#define BYTE(address) (*(volatile uint8_t *)(uintptr_t)(address))

#if defined(BOARD_lm3s6965evb)
static void uart_start(void) { REG(0x4000C02C) = 0x70; REG(0x4000C030) = 0x301; }
static void uart_put(char c) { REG(0x4000C000) = c; }
static char uart_get(void) { while (REG(0x4000C018) & 0x10) ; return REG(0x4000C000); }
#elif defined(BOARD_microbit)
static void uart_start(void) { REG(0x40002500) = 4; REG(0x40002000) = 1; REG(0x40002008) = 1; }
static void uart_put(char c) { REG(0x4000251C) = c; }
static char uart_get(void) { while (!REG(0x40002108)) ; REG(0x40002108) = 0; return REG(0x40002518); }
#elif defined(BOARD_netduinoplus2)
static void uart_start(void) { REG(0x4001100C) = 0x200C; }
static void uart_put(char c) { REG(0x40011004) = c; }
static char uart_get(void) { while (!(REG(0x40011000) & 0x20)) ; return REG(0x40011004); }
#elif defined(BOARD_virt)
static void uart_start(void) { BYTE(0x10000002) = 7; }
static void uart_put(char c) { BYTE(0x10000000) = c; }
static char uart_get(void) { while (!(BYTE(0x10000005) & 1)) ; return BYTE(0x10000000); }
#elif defined(__riscv)
#ifdef BOARD_sifive_e
#define UART 0x10013000
#else
#define UART 0x10010000
#endif
static void uart_start(void) { REG(UART + 8) = 1; REG(UART + 12) = 1; }
static void uart_put(char c) { REG(UART) = c; }
static char uart_get(void) { int32_t c; while ((c = REG(UART + 4)) < 0) ; return c; }
#else
#ifdef BOARD_mps2_an505
#define UART 0x50200000
#else
#define UART 0x40004000
#endif
static void uart_start(void) { REG(UART + 16) = 16; REG(UART + 8) = 3; }
static void uart_put(char c) { REG(UART) = c; }
static char uart_get(void) { while (!(REG(UART + 4) & 2)) ; return REG(UART); }
#endif

static void say(const char *text)
{
    while (*text)
        uart_put(*text++);
}

NOINLINE static long semihost(long operation, const void *argument)
{
#ifdef __riscv
    register long first __asm__("a0") = operation;
    register const void *second __asm__("a1") = argument;
    __asm__ volatile(".option push; .option norvc; slli x0, x0, 0x1f; ebreak; srai x0, x0, 7; .option pop"
                     : "+r"(first) : "r"(second) : "memory");
#else
    register long first __asm__("r0") = operation;
    register const void *second __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(first) : "r"(second) : "memory");
#endif
    return first;
}
