/* Answers each line with its length and itself. The line "!" crashes it. */
#include "io.h"

char line[600];
volatile uint32_t length;

int main(void)
{
    uart_start();
    timer_start();
    say("ready>");
    for (;;) {
        char c;
        uint32_t count = 0;
        while ((c = uart_get()) != '\n')
            line[count++] = c;
        line[count] = 0;
        length = count; /* LENGTH */
        say("[");
        say(line);
        say("]>");
        if (line[0] == '!')
            __builtin_trap();
    }
}
