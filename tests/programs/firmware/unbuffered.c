/* Prints a character at a time, with no buffer. What it prints is wrong. */
#include <string.h>
#include "board.h"

volatile uint32_t millivolts = 3900, offset = 7, checksum = 5;
char command[8] = "stop ";

static void put(char character)
{
#ifdef __riscv
    *(volatile uint8_t *)0x10000000 = character;
#else
    ((volatile uint32_t *)0x40004000)[2] = 1;
    *(volatile uint32_t *)0x40004000 = character;
#endif
}

NOINLINE void print(const char *text)
{
    while (*text)
        put(*text++);
}

static void print_number(const char *label, uint32_t number)
{
    char digits[10];
    int count = 0;
    print(label);
    do
        digits[count++] = '0' + number % 10;
    while (number /= 10);
    while (count)
        put(digits[--count]);
    put('\n');
}

NOINLINE uint32_t charge(void)
{
    return (millivolts - 3300) / 900 * 100; /* charge */
}

NOINLINE uint32_t corrected(uint32_t raw)
{
    return raw - offset; /* correction */
}

NOINLINE void acknowledge(void)
{
    print(checksum == offset ? "frame taken\n" : "refused\n"); /* checksum */
}

NOINLINE void stop(void) { print("motor stopped\n"); }
void (*volatile action)(void) = stop;

NOINLINE void finished(void) { for (;;) ; }

int main(void)
{
    print_number("charge ", charge());
    print_number("level ", corrected(240));
    acknowledge();
    if (strcmp(command, "stop") == 0) /* command */
        action();
    finished();
}
