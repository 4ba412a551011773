/* Correct indexing whose base, to a compiler, lies in another variable. */
#include <string.h>
#include "board.h"

volatile int one = 1, sink;
volatile char key = '1';
int low[16] = {1}, digits[10] = {1}, high[48] = {1}, letters[6] = {1}, ports[2] = {1};

NOINLINE void finished(void) { for (;;) ; }
NOINLINE void keep(void *pointer) { __asm__ volatile("" ::"r"(pointer) : "memory"); }

NOINLINE void index_with_offsets(void)
{
    digits[key - '0']++;
    ports[one - 1] = 3;
    high[16 * one + 1 - 16] = 2;
    for (int letter = 'a'; letter < 'f' + one; letter++)
        letters[letter - 'a']++;
}

NOINLINE void clear_two(void)
{
    short first[8] = {0}, second[8] = {0};
    keep(first);
    keep(second);
}

int main(void)
{
    keep(low);
    index_with_offsets();
    clear_two();
    finished();
}
