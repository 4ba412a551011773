/* bad_pointer: a wrong address is copied through a queue and a struct before it is used. */
#include <string.h>
#include "board.h"

struct message {
    uint32_t kind;
    uint32_t *payload;
};
struct message mailbox[4], current;
uint32_t reading;
volatile uint32_t sum, size = sizeof(struct message);

NOINLINE void post(const struct message *m) { memcpy(&mailbox[ticks & 0], m, size); }

NOINLINE void produce(void)
{
    struct message m;
    m.kind = 1;
    m.payload = (uint32_t *)0xf0001230; /* GUILTY FIX: s/\(uint32_t \*\)\w+/&reading/ */
    post(&m);
}

NOINLINE void fetch(void) { current = mailbox[0]; }
NOINLINE void consume(uint32_t *payload) { *payload = sum; }

int main(void)
{
    timer_start();
    for (;;) {
        produce();
        wait_ticks(10);
        fetch();
        wait_ticks(10);
        consume(current.payload);
    }
}
