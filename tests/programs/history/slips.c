/* Small slips that end in a failed assertion, of which SCENARIO names one. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "board.h"

#define INLINE static inline __attribute__((always_inline))

char *volatile label;
volatile unsigned length = 8, limit = 8;
char banner[32] = "................";

NOINLINE void __assert_func(const char *file, int line, const char *function, const char *text)
{
    for (;;) {
    }
}

/* A label has its length ahead of its text. */
NOINLINE char *new_label(const char *text, unsigned size)
{
    unsigned *header = malloc(sizeof *header + size); /* unterminated */
    *header = size;
    return memcpy(header + 1, text, size);
}

INLINE void release(void *block) { free(block); }

INLINE void free_label(char *text)
{
    if (text)
        release(text - sizeof(unsigned));
}

NOINLINE void announce(void)
{
    banner[0] = label[0];
    free_label(label); /* inlined_free */
    banner[1] = '!';
}

NOINLINE void show(const char *text, unsigned size)
{
    memcpy(banner, text, size - 1); /* short_copy */
}

INLINE int fits(unsigned size)
{
    if (size < limit) /* inlined_test */
        return ++banner[20];
    return 0;
}

NOINLINE int fits_screen(unsigned size) { return fits(size); }
NOINLINE int fits_log(unsigned size) { return fits(size) && banner[0]; }

NOINLINE void inlined_free(void)
{
    label = new_label("pressure", length + 1);
    announce();
    new_label("humidity", length + 1);
    assert(!strcmp(label, "pressure"));
}

NOINLINE void unterminated(void)
{
    label = memset(malloc(200), '?', 200); /* so that no zero lies about in the heap */
    free(label);
    label = new_label("pressure", length);
    assert(!strcmp(label, "pressure"));
}

NOINLINE void short_copy(void)
{
    show("pressure", length);
    assert(banner[length - 1] == 'e');
}

NOINLINE void inlined_test(void)
{
    int count = fits_screen(length);
    count += fits_log(length);
    assert(count == 2);
}

int main(void)
{
    SCENARIO();
    snprintf(banner, sizeof banner, "%s after %u", "all is well", length);
    for (;;) {
    }
}
