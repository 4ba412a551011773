/* The same work for millions of instructions, with one mistake in the middle and no new code. */
#include <stdlib.h>
#include <string.h>

#include "board.h"

enum { NONE, LONG_COPY, OLD_BLOCK, CARRY };
enum { MIDDLE = 50000, END = 100000 };

char name[8], title[8], *block;
static const char text[] = "0123456789abcdef";
static volatile uint64_t uptime;
uint64_t stamp;
static volatile uint32_t rounds;

NOINLINE void finished(void) { for (;;) ; }

void on_tick(void)
{
    uint32_t is_late = rounds - MIDDLE < 4000;
    uptime += 1 + ((uint64_t)(is_late & (SCENARIO == CARRY)) << 32);
}

NOINLINE void copy(char *to, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        to[i] = text[i]; /* LONG_COPY */
}

NOINLINE void mark(uint32_t index)
{
    block[index] = 1; /* OLD_BLOCK */
}

int main(void)
{
    block = malloc(8);
    timer_start();
    for (; rounds < END; rounds++) {
        uint32_t is_late = rounds == MIDDLE;
        copy(name, 8 + (is_late & (SCENARIO == LONG_COPY)));
        copy(title, 8);
        mark(7 + (is_late & (SCENARIO == OLD_BLOCK)));
        for (int i = 0; i < 7 * (SCENARIO == CARRY); i++)
            stamp = uptime; /* CARRY */
    }
    finished();
}
