/* delivered == 3000 on m3 rv32 at -O0: both ends of a queue change its size, and the reader's update can undo the handler's. */
/* After https://github.com/ytai/ioio/issues/43 */
#include "board.h"

#define CAPACITY 256
#define MESSAGE 3000

struct queue {
    uint8_t bytes[CAPACITY];
    int write_at, read_at;
    volatile int size;
};

static struct queue incoming;
static volatile int arrived;
uint32_t delivered, checksum;

NOINLINE void finished(void) { for (;;) ; }

static void queue_push(struct queue *q, uint8_t byte)
{
    q->bytes[q->write_at] = byte;
    q->write_at = (q->write_at + 1) % CAPACITY;
    q->size++;
}

static uint8_t queue_pull(struct queue *q)
{
    uint8_t byte = q->bytes[q->read_at];
    q->read_at = (q->read_at + 1) % CAPACITY;
    q->size--; /* GUILTY FIX: s/q->size--;/interrupts_off(); q->size--; interrupts_on();/ */
    return byte;
}

void on_tick(void)
{
    for (int i = 0; i < 10 && arrived < MESSAGE; i++)
        queue_push(&incoming, arrived++);
}

static void forward(uint8_t byte)
{
    for (int i = 0; i < 5 + byte * 7 % 11; i++)
        checksum += byte;
    delivered++;
}

int main(void)
{
    timer_start();
    while (arrived < MESSAGE || incoming.size > 0)
        if (incoming.size > 0)
            forward(queue_pull(&incoming));
    finished();
}
