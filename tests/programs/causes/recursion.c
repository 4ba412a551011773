/* stack_overflow: a walk of a list with a cycle never ends. */
#include "board.h"

struct node {
    struct node *next;
    uint32_t weight;
} nodes[3];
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
    static void (*volatile done)(void) = interrupts_on;
    nodes[0].next = &nodes[1];
    nodes[1].next = &nodes[2];
    nodes[2].next = &nodes[0]; /* FIX: s/&nodes\[0\]/NULL/ */
    timer_start();
    for (;;) {
        wait_ticks(5);
        total = weigh(nodes);
        done();
    }
}
