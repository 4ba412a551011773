/* Stores a typed line in too short a name. The line "!" waits for a flag that nothing sets. */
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

int main(void)
{
    uart_start();
    zone.on_named = greet;
    zone.on_named();
    say("ready>");
    for (;;) {
        char c;
        uint32_t count = 0;
        while ((c = uart_get()) != '\n')
            zone.name[count++] = c; /* GUILTY */
        while (zone.name[0] == '!' && !go)
            ;
        zone.on_named();
    }
}
