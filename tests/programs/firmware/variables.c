/* Variables of several kinds, in nested calls, with the timer ticking. */
#include "board.h"

enum mode { IDLE, BUSY = 3 };
struct point { int x, y; } origin = {3, -4};
volatile enum mode mode = BUSY;
volatile int8_t small = -2;
volatile uint32_t total, step;

static inline __attribute__((always_inline)) void add(uint32_t amount)
{
    total += amount; /* INLINED */
}

NOINLINE float scale(struct point *point, float factor)
{
    float scaled = point->x * factor;
    add(point->y + 5); /* ADD */
    return scaled; /* SCALED */
}

NOINLINE int visit(int step)
{
    char label[4] = "abc";
    int result = scale(&origin, 1.5f); /* VISIT */
    return result + step + label[small + 2]; /* VISITED */
}

int main(void)
{
    timer_start();
    for (int round = 0;; round++)
        mode = visit(round) ? BUSY : IDLE;
}
