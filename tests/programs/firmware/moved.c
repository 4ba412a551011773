/* A pointer that is copied a byte at a time still belongs to its block. */
#include <stdlib.h>
#include "board.h"

struct table { int *values; int count; } current;
volatile int length = 5, size = 16;

NOINLINE void *memmove(void *to, const void *from, size_t size)
{
    for (size_t n = 0; n < size; n++)
        ((volatile char *)to)[n] = ((const char *)from)[n];
    return to;
}

static inline __attribute__((always_inline)) void *allocate(size_t size) { return malloc(size); }

NOINLINE void finished(void) { for (;;) ; }

int main(void)
{
    struct table fresh = {allocate(size), 0}; /* size */
    memmove(&current, &fresh, sizeof fresh);
    while (current.count < length)
        current.values[current.count++] = 1; /* overrun */
    finished();
}
