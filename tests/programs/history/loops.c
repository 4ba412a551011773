/* Loops that fail to move on, and spins that are meant. `SCENARIO` names the one to run. */
#include "board.h"
#include <stdio.h>

struct node {
    struct node *next;
    int level;
};

struct node last, first = {&last, 3};
struct node *volatile list = &first;
volatile unsigned width = 40, result;

NOINLINE unsigned count_nodes(const struct node *node)
{
    unsigned count = 0;
    while (node) { /* emptied */
        count++;
    }
    return count;
}

NOINLINE unsigned count_bits(unsigned value, unsigned limit)
{
    unsigned bits = 0;
    while (value > 1) {
        limit >>= 1; /* astray */
        result = value;
        bits++;
    }
    return bits;
}

NOINLINE int retry_formatting(int room)
{
    char line[48];
    for (;;) {
        snprintf(line, sizeof line, "%-8s|%5d|%#x|%c", "level", room, room, '!');
        if (room > (int)width) /* many_tests */
            return line[0];
#ifdef CORRECTED
        room += result++ > 1000000000;
#endif
    }
}

NOINLINE int stop_on_error(const struct node *node)
{
    if (node->level) {
        int level = node->level;
        (void)level;
        for (;;) {
        }
    }
    return 1;
}

NOINLINE int stop_on_one_line(const struct node *node)
{
    if (node->level) while (1);
    return 1;
}

#define emptied count_nodes(list)
#define astray count_bits(width, width)
#define many_tests retry_formatting(16)
#define error_spin stop_on_error(list)
#define one_line_spin stop_on_one_line(list)

int main(void)
{
    result = SCENARIO;
}
