/* missing_thumb_bit on m3: an entry point is aligned before it is called. */
#include "board.h"

void (*application)(void);
volatile uint32_t boots;

void application_main(void) { boots++; }

NOINLINE void locate(uintptr_t entry)
{
    application = (void (*)(void))(entry & ~1u); /* GUILTY FIX: s/& ~1u/| 1/ */
}

int main(void)
{
    timer_start();
    locate((uintptr_t)application_main);
    for (;;) {
        wait_ticks(10);
        application();
    }
}
