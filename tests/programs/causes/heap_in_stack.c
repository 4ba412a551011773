/* heap_meets_stack on m3: nothing limits the heap, so a large block covers the stack. */
#include <stdlib.h>
#include <string.h>
#include "board.h"

volatile size_t size = 16400; /* FIX: s/16400/164/ */
char *volatile page;

NOINLINE void blank(void)
{
    page = malloc(size); /* GUILTY */
    memset(page, 'p', size);
    page[0] = 0;
}

int main(void)
{
    blank();
    for (;;) {}
}
