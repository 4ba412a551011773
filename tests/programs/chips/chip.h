/* A console, and interrupts, on each family. */
#include "board.h"

#define REG(address) (*(volatile uint32_t *)(uintptr_t)(address))
#define BYTE(address) (*(volatile uint8_t *)(uintptr_t)(address))
#define UNTIL(condition) while (!(condition))

#ifdef RIGHT
#define SLIP(wrong, right) (right)
#else
#define SLIP(wrong, right) (wrong)
#endif

#if defined(BOARD_STM32F072RB)
#define F0
#elif defined(BOARD_STM32F103C8)
#define F1
#elif defined(BOARD_STM32F407VG)
#define F4
#elif defined(BOARD_STM32G071RB)
#define G0
#elif defined(BOARD_STM32L476RG)
#define L4
#else
#define NRF
#endif

#ifdef NRF
#define UART 0x40002000
static void console_start(void)
{
    REG(UART + 0x500) = 4;
    REG(UART + 0x524) = 0x01D7E000;
    REG(UART + 0x000) = REG(UART + 0x008) = 1;
}
static void put(char c)
{
    REG(UART + 0x51C) = c;
    UNTIL(REG(UART + 0x11C));
    REG(UART + 0x11C) = 0;
}
#else
#define UART 0x40004400
#if defined(F1) || defined(F4)
enum { UART_SR = UART, UART_RX = UART + 4, UART_TX = UART + 4, UART_BRR = UART + 8 };
enum { UART_CR1 = UART + 12, UART_CR3 = UART + 20, UART_ON = 0x200C };
#else
enum { UART_SR = UART + 28, UART_RX = UART + 36, UART_TX = UART + 40, UART_BRR = UART + 12 };
enum { UART_CR1 = UART, UART_CR3 = UART + 8, UART_ON = 0xD };
#endif
#if defined(F0) || defined(G0)
enum { UART_IRQ = 28, TIM3_IRQ = 16, EXTI4_IRQ = 7 };
#else
enum { UART_IRQ = 38, TIM3_IRQ = 29, EXTI4_IRQ = 10 };
#endif
#if defined(F4)
enum { RCC = 0x40023800, FIRST_ENABLE = RCC + 0x30, LAST_ENABLE = RCC + 0x44, CSR = RCC + 0x74 };
#elif defined(G0)
enum { RCC = 0x40021000, FIRST_ENABLE = RCC + 0x34, LAST_ENABLE = RCC + 0x40, CSR = RCC + 0x60 };
#elif defined(L4)
enum { RCC = 0x40021000, FIRST_ENABLE = RCC + 0x48, LAST_ENABLE = RCC + 0x60, CSR = RCC + 0x94 };
#else
enum { RCC = 0x40021000, FIRST_ENABLE = RCC + 0x14, LAST_ENABLE = RCC + 0x1C, CSR = RCC + 0x24 };
#endif
static void console_start(void)
{
    for (uint32_t enable = FIRST_ENABLE; enable <= LAST_ENABLE; enable += 4)
        REG(enable) = ~0u;
    REG(UART_BRR) = 69;
    REG(UART_CR1) = UART_ON;
}
static void put(char c)
{
    UNTIL(REG(UART_SR) & 0x80);
    REG(UART_TX) = c;
}
#endif

static void say(const char *text)
{
    while (*text)
        put(*text++);
}

static void show(const char *label, uint32_t value)
{
    int shift = 28;
    say(label);
    put(' ');
    while (shift && !(value >> shift))
        shift -= 4;
    for (; shift >= 0; shift -= 4)
        put("0123456789abcdef"[value >> shift & 15]);
    put('\n');
}

static void enable_irq(int irq) { REG(0xE000E100 + irq / 32 * 4) = 1u << irq % 32; }
static int active_irq(void) { return (REG(0xE000ED04) & 0x1FF) - 16; }
