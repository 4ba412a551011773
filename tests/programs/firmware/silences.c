/* Each SCENARIO keeps it from printing "ready", or from going on after that. */
#include <string.h>
#include "board.h"

enum { HUNTS, RETURN_KEPT, CRASHES };

volatile int position, step = 10, moved_at;
char line[16];
const char *const commands[] = {"start", "stop", "status"};

NOINLINE void print(const char *text)
{
    *(volatile int *)0x40004008 = 1;
    while (*text)
        *(volatile int *)0x40004000 = *text++;
}

NOINLINE void move_to(int target)
{
    while (position != target) { /* HUNTS */
        position += position < target ? step : -step; /* moves */
        moved_at = ticks;
        wait_ticks(1);
    }
}

NOINLINE void run(void)
{
    for (int n = 0; n < 3; n++)
        if (!strcmp(line, commands[n]))
            print("ready\n");
}

int main(void)
{
    timer_start();
    if (SCENARIO == HUNTS)
        move_to(25);
    strcpy(line, SCENARIO == RETURN_KEPT ? "stop\r" : "stop");
    run();
    if (SCENARIO == CRASHES)
        __builtin_trap(); /* CRASHES */
    for (;;)
        __asm__ volatile("wfi");
}
