/* stack_overflow: a walk of a list with a cycle never ends. */
#include "board.h"

struct node {
    const struct node *next;
    uint32_t weight;
};
const struct node nodes[3] = {{&nodes[1]}, {&nodes[2]}, {&nodes[0]}}; /* FIX: s/&nodes\[0\]/NULL/ */
const struct node *volatile first = nodes;
volatile uint32_t total;

NOINLINE uint32_t weigh(const struct node *node)
{
    volatile uint32_t partial[4];
    if (!node)
        return 0;
    partial[0] = node->weight;
    partial[1] = weigh(node->next); /* GUILTY */
    return partial[0] + partial[1];
}

int main(void)
{
    timer_start();
    for (;;) {
        wait_ticks(5);
        total = weigh(first);
    }
}
