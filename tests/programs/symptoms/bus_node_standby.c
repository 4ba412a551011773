/* hang on m3 rv32 at -O0: going to standby waits for a change of state before it looks at the state, and a quiet bus gives none. */
/* After https://github.com/RIOT-OS/RIOT/pull/21074 */
#include "board.h"

enum state { IDLE, RECEIVING, STANDBY };

struct node {
    volatile enum state state;
    volatile int changed;
    volatile int octets_due;
    uint32_t frames;
};

static struct node node;
uint32_t naps;

NOINLINE void finished(void) { for (;;) ; }

void on_tick(void)
{
    if (node.state == RECEIVING && --node.octets_due == 0) {
        node.frames++;
        node.state = IDLE;
        node.changed = 1;
    }
}

static void await_change(struct node *n)
{
    while (!n->changed)
        ;
    n->changed = 0;
}

static void await_state(struct node *n, enum state wanted)
{
    do await_change(n); while (n->state != wanted); /* GUILTY FIX: s/do .*wanted.;/while (n->state != wanted) await_change(n);/ */
}

static void standby(struct node *n)
{
    await_state(n, IDLE);
    n->state = STANDBY;
    naps++;
}

static void wake(struct node *n, int octets)
{
    n->changed = 0;
    n->octets_due = octets;
    n->state = octets ? RECEIVING : IDLE;
}

int main(void)
{
    static const int traffic[] = {4, 7, 0, 3};
    timer_start();
    for (int i = 0; i < 4; i++) {
        wake(&node, traffic[i]);
        standby(&node);
        wait_ticks(2);
    }
    finished();
}
