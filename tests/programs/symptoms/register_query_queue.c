/* hang on m3 rv32 at -O2: a wait for room in a transmit queue goes on while there is room. */
/* After https://github.com/rp-rs/rp-hal/pull/94 */
#include "board.h"

#define DEPTH 16
#define READ_COMMAND 0x100

static volatile uint32_t queue[DEPTH], queued, sent, answer, answer_ready;
uint8_t result[4];

NOINLINE void finished(void) { for (;;) ; }

/* Stands for the controller, which takes one command at a time. */
void on_tick(void)
{
    if (sent == queued)
        return;
    if (queue[sent % DEPTH] & READ_COMMAND) {
        answer = 0x40 + sent;
        answer_ready = 1;
    }
    sent++;
}

static uint32_t level(void) { return queued - sent; }

static void push(uint32_t command)
{
    queue[queued % DEPTH] = command;
    queued++;
}

NOINLINE void write_then_read(uint8_t reg, uint8_t *into, int length)
{
    push(reg);
    while (level() != 0)
        ;
    for (int i = 0; i < length; i++) {
        while (DEPTH - level() > 0) ; /* GUILTY FIX: s/> 0/== 0/ */
        push(READ_COMMAND);
        while (!answer_ready)
            ;
        answer_ready = 0;
        into[i] = answer;
    }
}

int main(void)
{
    timer_start();
    write_then_read(0x28, result, 4);
    finished();
}
