/* No bug: code that only looks as if it left its array, or used a freed block. */
#include "board.h"
#include <string.h>

static struct { uint8_t magic[2]; uint16_t length; uint32_t serial, checksum; } header;
static union block { union block *next; uint32_t words[6]; } pool[4], *free_blocks;
static struct { uint8_t start[2], length, body[9]; } frame;
static struct entry { char name[6]; uint16_t id; uint32_t stamp; } entries[4];
volatile uint32_t sink, three = 3;

NOINLINE void finished(void) { for (;;) ; }

NOINLINE uint8_t receive(void) { return sink++ * 7 % 251; }

NOINLINE void receive_into(void *to, size_t size)
{
    for (uint8_t *at = to; size--; at++)
        *at = receive();
}

NOINLINE void on_byte(uint8_t byte)
{
    static uint8_t position;
    ((uint8_t *)&header)[position] = byte;
    position = (position + 1) % sizeof header;
}

NOINLINE void on_frame_byte(uint8_t byte)
{
    static uint8_t position;
    ((uint8_t *)&frame)[position++] = byte;
}

NOINLINE void fill_in_part(void)
{
    for (int n = 0; n < 7; n++)
        on_frame_byte(receive());
    sink += frame.length;
    entries[0].id = 1;
    receive_into(&entries[0], offsetof(struct entry, stamp));
    memset(&entries[1], 0, offsetof(struct entry, stamp) + three - 3);
    memmove(entries, entries + 1, three * sizeof *entries);
    sink += entries[0].id;
}

extern char _sdata[], _edata[];
int version = 1, revisions[3] = {1, 2, 3}, model = 2;
static volatile int *volatile awaited;
static volatile unsigned countdown, phase;

void on_tick(void)
{
    if (awaited)
        *awaited = 1;
    awaited = NULL;
    if (countdown)
        countdown--;
    if (phase == 1)
        phase = 2;
}

NOINLINE void await_tick(void)
{
    volatile int is_done = 0;
    awaited = &is_done;
    while (!is_done)
        ;
}

NOINLINE void count_in_the_same_place(void)
{
    for (volatile int turn = 0; turn < 100; turn++)
        ;
}

NOINLINE uint32_t sum_of(const void *from, size_t size)
{
    uint32_t sum = 0;
    for (const uint8_t *at = from; size--; at++)
        sum += *at;
    return sum;
}

NOINLINE void give(union block *block)
{
    block->next = free_blocks;
    free_blocks = block;
}

NOINLINE union block *take(void)
{
    union block *block = free_blocks;
    free_blocks = block->next;
    return block;
}

NOINLINE void share_with_the_timer(void)
{
    for (int round = 0; round < 5; round++) {
        while (countdown)
            ;
        countdown += 2;
        phase++;
        while (phase != 2)
            ;
        phase = 0;
#ifdef __riscv
        __asm__ volatile("csrc mie, %0" ::"r"(0x80));
        ticks += 2;
        __asm__ volatile("csrs mie, %0" ::"r"(0x80));
#endif
    }
}

int main(void)
{
    receive_into(&header, sizeof header);
    for (int n = 0; n < 30; n++)
        on_byte(receive());
    header.checksum = sum_of(&header, offsetof(typeof(header), checksum));
    fill_in_part();
    sink = sum_of(_sdata, _edata - _sdata);
    timer_start();
    await_tick();
    count_in_the_same_place();
    await_tick();
    share_with_the_timer();
    for (int n = 0; n < 4; n++)
        give(&pool[n]);
    for (int round = 0; round < 8; round++) {
        union block *one = take(), *other = take();
        one->words[1] = other->words[1] = round;
        give(one);
        give(other);
        for (union block *spare = free_blocks; spare; spare = spare->next)
            sink++;
    }
    finished();
}
