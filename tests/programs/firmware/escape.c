/* Leaves a function by `longjmp`, and then calls one that needs the high registers. */
#include <setjmp.h>
#include <stdio.h>

#include "board.h"

static jmp_buf escape;
char line[16];
volatile int count = 107;

NOINLINE void finished(void) { for (;;) ; }
NOINLINE void give_up(void) { longjmp(escape, 1); }

int main(void)
{
    if (!setjmp(escape))
        give_up();
    snprintf(line, sizeof line, "%d of %d", count, count);
    finished();
}
