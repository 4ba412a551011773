/* Right uses of routines that read a word ahead, or index their own tables from outside. */
#include <stdio.h>
#include <string.h>

#include "board.h"

char motto[] __attribute__((aligned(8))) = "twenty letters in it", line[32] __attribute__((aligned(8)));
volatile double ratio = 3.14159e-30;

NOINLINE void finished(void) { for (;;) ; }

int main(void)
{
    strcpy(line, motto);
    snprintf(line, sizeof line, "%.3e", ratio);
    finished();
}
