/* out_of_bounds_write: a pointer walks off a global array into the table after it. */
#include "board.h"

typedef void (*command)(void);
volatile uint32_t calls;
static void ping(void) { calls++; }

__attribute__((section(".data.a"))) uint8_t line[16];
__attribute__((section(".data.b"))) command commands[2] = {ping, ping};

NOINLINE void receive(const char *text)
{
    uint8_t *next = line;
    while (*text)
        *next++ = *text++; /* GUILTY */
}

int main(void)
{
    timer_start();
    receive("status");
    wait_ticks(5);
    receive("set baudrate 1152000"); /* FIX: s/baudrate/baud/ */
    for (;;) {
        wait_ticks(100);
        commands[calls & 1]();
    }
}
