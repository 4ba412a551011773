/* hang on m3 rv32 at -O0: a `continue` skips the step of a cursor. */
#include "board.h"

NOINLINE void finished(void) { for (;;) ; }

char text[] = "ab cd";
volatile uint32_t letters;

NOINLINE void count_letters(const char *at)
{
    while (*at) {
        if (*at == ' ') /* GUILTY */
            continue; /* GUILTY FIX: s/continue/letters--/ */
        letters++;
        at++;
    }
}

int main(void)
{
    count_letters(text);
    finished();
}
