/* Prints for ever, through the serial port or, with HOSTED, in large semihosting writes. */
#include "io.h"

char text[4096];
volatile uint32_t rounds;

NOINLINE void flooded(void)
{
    rounds++;
}

int main(void)
{
    uart_start();
    for (unsigned i = 0; i < sizeof text - 1; i++)
        text[i] = i % 2 ? 'x' : 1; /* JSON needs six characters for a control code */
    for (;;) {
        for (int i = 0; i < 40; i++)
#ifdef HOSTED
            semihost(4, text);
#else
            say(text);
#endif
        flooded();
    }
}
