/* Uses each kind of peripheral once, and prints what it found. With ALONE, only those that need
   nothing from outside. */
#include "chip.h"

#if defined(F1)
enum { GPIOB = 0x40010C00, ODR = GPIOB + 12, IDR = GPIOB + 8, BSRR = GPIOB + 16 };
#else
#if defined(F4)
enum { GPIOB = 0x40020400 };
#elif defined(G0)
enum { GPIOB = 0x50000400 };
#else
enum { GPIOB = 0x48000400 };
#endif
enum { ODR = GPIOB + 20, IDR = GPIOB + 16, BSRR = GPIOB + 24 };
#endif
#if defined(G0)
enum { EXTI = 0x40021800, IMR = EXTI + 0x80, RTSR = EXTI, PR = EXTI + 12, EXTICR2 = EXTI + 0x64 };
#elif defined(F4)
enum { EXTI = 0x40013C00, IMR = EXTI, RTSR = EXTI + 8, PR = EXTI + 20, EXTICR2 = 0x4001380C };
#else
enum { EXTI = 0x40010400, IMR = EXTI, RTSR = EXTI + 8, PR = EXTI + 20, EXTICR2 = 0x4001000C };
#endif
enum { TIM2 = 0x40000000, TIM3 = 0x40000400 };
enum { SPI1 = 0x40013000, I2C1 = 0x40005400, IWDG = 0x40003000 };

volatile uint32_t updates, edges;
char line[8];

void Peripheral_Handler(void)
{
    if (active_irq() == TIM3_IRQ) {
        REG(TIM3 + 0x10) = 0;
        updates++;
    } else {
        REG(PR) = 1 << 4;
        edges++;
    }
}

static void clock(void)
{
    REG(RCC) |= 1 << 16;
    UNTIL(REG(RCC) & 1 << 17);
    say("crystal\n");
}

static void pins(void)
{
    REG(GPIOB) = 1;
    REG(BSRR) = 1;
    show("high", REG(ODR) & 1);
    REG(BSRR) = 1 << 16;
    show("low", REG(ODR) & 1);
}

static void timer(void)
{
    REG(TIM3 + 0x28) = 9;
    REG(TIM3 + 0x2C) = 999;
    REG(TIM3 + 0x14) = 1;
    REG(TIM3 + 0x10) = 0;
    REG(TIM3 + 0x0C) = 1;
    enable_irq(TIM3_IRQ);
    REG(0xE0001000) = 1;
    uint32_t start = REG(0xE0001004);
    REG(TIM3) = 1;
    while (updates < 5)
        __asm__ volatile("wfi");
    uint32_t cycles = REG(0xE0001004) - start;
    REG(TIM3) = 0;
    show("updates", updates);
#ifndef ALONE
    show("periods", cycles / 10000);
#endif
}

#ifndef F4
/* An update loads the period, and the first match two registers on. */
static void burst(void)
{
    static const uint32_t values[] = {0x777, 0, 0x333};
    enum { CHANNEL = 0x40020030 };
    REG(TIM3 + 0x48) = 2 << 8 | 0x2C / 4;
    REG(CHANNEL + 4) = 3, REG(CHANNEL + 8) = TIM3 + 0x4C, REG(CHANNEL + 12) = (uint32_t)values;
    REG(CHANNEL) = 0xA91;
    REG(TIM3 + 0x0C) = 1 << 8, REG(TIM3 + 0x14) = 1;
    show("burst", REG(TIM3 + 0x2C) << 12 | REG(TIM3 + 0x34));
}
#endif

static void start_dma(const volatile void *from, void *to, int count, int is_copy)
{
#ifdef F4
    uint32_t stream = is_copy ? 0x40026410 : 0x40026088;
    REG(stream + 4) = count, REG(stream + 8) = (uint32_t)from, REG(stream + 12) = (uint32_t)to;
    REG(stream) = is_copy ? 0x681 : 0x08000401;
    UNTIL(!REG(stream + 4));
#else
    uint32_t channel = is_copy ? 0x40020008 : 0x4002006C;
    REG(channel + 4) = count, REG(channel + 8) = (uint32_t)from, REG(channel + 12) = (uint32_t)to;
    REG(channel) = is_copy ? 0x40C1 : 0x81;
    UNTIL(REG(0x40020000) & 2 << (is_copy ? 0 : 20));
#endif
}

static void flash(void)
{
#if defined(F4)
    enum { KEYR = 0x40023C04, CR = 0x40023C10 };
#elif defined(F0) || defined(F1)
    enum { KEYR = 0x40022004, CR = 0x40022010 };
#else
    enum { KEYR = 0x40022008, CR = 0x40022014 };
#endif
    volatile uint16_t *cell = (uint16_t *)0x0800C000;
    REG(KEYR) = 0x45670123, REG(KEYR) = 0xCDEF89AB;
    REG(CR) = 1;
    *cell = 0x1234;
    show("programmed", *cell);
#if defined(F4)
    REG(CR) = 1 << 16 | 3 << 3 | 2;
#elif defined(F0) || defined(F1)
    REG(CR + 4) = (uint32_t)cell, REG(CR) = 0x42;
#else
    REG(CR) = 1 << 16 | 24 << 3 | 2;
#endif
    show("erased", *cell);
}

static void spi(void)
{
    REG(SPI1 + 4) |= 1 << 12;
    REG(SPI1) = 0x344;
    for (int count = 0; count < 2; count++) {
        BYTE(SPI1 + 12) = 0x9F;
        UNTIL(REG(SPI1 + 8) & 1);
        show("spi", BYTE(SPI1 + 12));
    }
}

static int i2c_read(int address)
{
    REG(I2C1) = 1;
#if defined(F1) || defined(F4)
    REG(I2C1) |= 1 << 8;
    UNTIL(REG(I2C1 + 20) & 1);
    REG(I2C1 + 16) = address << 1 | 1;
    UNTIL(REG(I2C1 + 20) & 0x402);
    int is_there = REG(I2C1 + 20) & 2 && REG(I2C1 + 24);
    REG(I2C1) |= 1 << 9;
    UNTIL(REG(I2C1 + 20) & 0x440);
    return is_there ? REG(I2C1 + 16) : 0;
#else
    REG(I2C1 + 4) = 1 << 25 | 1 << 16 | 1 << 13 | 1 << 10 | address << 1;
    UNTIL(REG(I2C1 + 24) & 0x14);
    int value = REG(I2C1 + 24) & 4 ? REG(I2C1 + 36) : 0;
    UNTIL(REG(I2C1 + 24) & 0x20);
    REG(I2C1 + 28) = 0x30;
    return value;
#endif
}

static uint32_t adc(void)
{
#if defined(F1) || defined(F4)
#ifdef F1
    enum { ADC = 0x40012400, START = 0x5E0001, INJECT_ON_TIM2 = 0xA001 };
#else
    enum { ADC = 0x40012000, START = 0x40000001, INJECT_ON_TIM2 = 0x130001 };
#endif
    REG(ADC + 4) = 1 << 23, REG(ADC + 0x24) = 0x122;
    REG(ADC + 0x34) = 3, REG(ADC + 8) = 1, REG(ADC + 8) = START;
    UNTIL(REG(ADC) & 2);
    show("above", REG(ADC) & 1);
    REG(ADC + 0x38) = 3 << 15, REG(ADC + 8) = INJECT_ON_TIM2;
    REG(TIM2 + 4) = 0x20, REG(TIM2 + 0x14) = 1;
    UNTIL(REG(ADC) & 4);
    show("injected", REG(ADC + 0x3C));
    return REG(ADC + 0x4C);
#else
#ifdef L4
    enum { ADC = 0x50040000 };
    REG(ADC + 0x30) = 3 << 6;
#else
    enum { ADC = 0x40012400 };
#ifdef G0
    REG(ADC + 12) = 1 << 21;
    UNTIL(REG(ADC) & 1 << 13);
    REG(ADC + 12) = 0;
#endif
    REG(ADC + 0x28) = 1 << 3;
#endif
    REG(ADC + 12) = 1 << 23, REG(ADC + 0x20) = 0x122 << 16;
    REG(ADC + 8) = 1;
    UNTIL(REG(ADC) & 1);
    REG(ADC + 8) = 5;
    UNTIL(REG(ADC) & 4);
    show("above", REG(ADC) >> 7 & 1);
    return REG(ADC + 0x40);
#endif
}

static void button(void)
{
    REG(EXTICR2) = 1, REG(IMR) = REG(RTSR) = 1 << 4;
    enable_irq(EXTI4_IRQ);
    while (edges < 2)
        __asm__ volatile("wfi");
    show("button", REG(IDR) >> 4 & 1);
}

int main(void)
{
    console_start();
    if (REG(CSR) & 1 << 29) {
        say("bitten\n");
        return 0;
    }
    clock();
    pins();
    timer();
    start_dma("copied\n", line, 7, 1);
    say(line);
#ifndef ALONE
#if defined(F0) || defined(G0)
    show("device", REG(0x40015800) & 0xFFF);
#else
    show("device", REG(0xE0042000) & 0xFFF);
#endif
#ifndef F4
    burst();
#endif
    flash();
    spi();
    show("i2c", i2c_read(0x48));
    show("nobody", i2c_read(0x49));
    show("adc", adc());
    button();
    REG(UART_CR3) = 0x40;
    start_dma(&REG(UART_RX), line, 7, 0);
    say(line);
    REG(IWDG) = 0xCCCC;
    if (!(REG(CSR) & 2))
        say("the watchdog has not started LSI\n");
#endif
    return 0;
}
