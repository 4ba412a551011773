/* first_limit == 55 on m3 rv32: a pointer into a table is kept while the table grows. */
#include <stdlib.h>
#include "board.h"

NOINLINE void finished(void) { for (;;) ; }

struct sensor { int limit; char *name; } *table;
int count, first_limit;

NOINLINE struct sensor *add(void)
{
    table = realloc(table, (count + 1) * sizeof *table);
    table[count] = (struct sensor){100, malloc(16)};
    return table + count++;
}

int main(void)
{
    struct sensor *first = add();
    for (int n = 0; n < 4; n++)
        add();
    first->limit = 55; /* GUILTY FIX: s/first->/(first = table)->/ */
    first_limit = table[0].limit;
    finished();
}
