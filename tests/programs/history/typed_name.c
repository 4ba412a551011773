/* Stores a typed line in too short a name. The line "!" waits for a flag that nothing sets, "?"
   fails an assertion, and "#" resets the machine. */
#include "../firmware/io.h"

struct {
    char name[8];
    void (*on_named)(void);
} zone;
volatile uint32_t greetings, go;

NOINLINE void greet(void)
{
    greetings++;
}

NOINLINE void halt(void)
{
    for (;;)
        ;
}

NOINLINE void __assert_func(const char *file, int line, const char *function, const char *text)
{
    halt();
}

NOINLINE void restart(void)
{
#ifdef __riscv
    REG(0x100000) = 0x7777;
#else
    REG(0xE000ED0C) = 0x05FA0004;
#endif
    for (;;)
        ;
}

int main(void)
{
    uart_start();
    zone.on_named = greet;
    zone.on_named();
    if (go == 2)
        restart();
    if (go == 3)
        __builtin_trap();
    say("ready>");
    for (;;) {
        char c;
        uint32_t count = 0;
        while ((c = uart_get()) != '\n')
            zone.name[count++] = c; /* GUILTY */
        while (zone.name[0] == '!' && !go)
            ;
        if (zone.name[0] == '?')
            __assert_func(0, 0, 0, 0);
        if (zone.name[0] == '#')
            restart();
        zone.on_named();
    }
}
