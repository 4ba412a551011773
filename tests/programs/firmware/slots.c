/* An optimiser gives locals one place on the stack, and assertions one call. */
#include <assert.h>
#include <string.h>
#include "board.h"

volatile int sink, limit = 3;
struct { int first, values[12]; } record;

__attribute__((noipa)) void __assert_func(const char *file, int line, const char *function, const char *text)
{
    (void)file, (void)line, (void)function, (void)text;
    for (;;)
        ;
}

NOINLINE void fill(char *text, int length)
{
    while (length--)
        *text++ = 'a';
}

NOINLINE void gather(int count, ...)
{
    __builtin_va_list places;
    __builtin_va_start(places, count);
    while (count--)
        *__builtin_va_arg(places, int *) = count;
    __builtin_va_end(places);
}

NOINLINE void finished(void) { for (;;) ; }

int main(void)
{
    for (int round = 0; round < limit; round++) {
        {
            char code[4];
            fill(code, sizeof code);
        }
        {
            char line[40];
            fill(line, sizeof line);
        }
    }
    int *v = record.values;
    gather(13, &record.first, v, v + 1, v + 2, v + 3, v + 4, v + 5, v + 6, v + 7, v + 8, v + 9, v + 10, v + 11);
    assert(limit > 0);
    assert(limit != FORBIDDEN); /* second */
    assert(limit < 9);
    finished();
}
