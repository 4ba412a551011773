/* Bugs that end in no fault. SCENARIO chooses one, and each has its correct twin. */
#include <stdlib.h>
#include <string.h>
#include "board.h"

enum {
    NONE, OVERRUN, HEAP_OVERRUN, AFTER_FREE, FREED_TWICE, DEAD_FRAME, UNSET, UNGUARDED,
    LATE_AFTER_FREE, DEEP, WIDE_STORE, NO_END, LONG_SOURCE, BEFORE_FIRST, UNSET_COUNT,
};

volatile int scenario = SCENARIO, sink, events;
struct { uint8_t name[8], level, gain; } channel;
static volatile struct { uint8_t head, tail, items[16]; } ring;
static uintptr_t side_stack[64] __attribute__((aligned(16)));
int *volatile kept;

NOINLINE void finished(void) { for (;;) ; }

void on_tick(void)
{
    events++;
    if ((uint8_t)(ring.head - ring.tail) < 16)
        ring.items[ring.head++ % 16] = ticks;
}

NOINLINE void name_channel(int length)
{
    for (int n = 0; n < length; n++)
        channel.name[n] = 'a' + n; /* OVERRUN */
}

NOINLINE void use_blocks(void)
{
    volatile int *block = malloc(12), *other = malloc(12);
    for (int n = scenario == UNSET || scenario == UNSET_COUNT; n < 3 + (scenario == HEAP_OVERRUN); n++)
        block[n] = 16; /* HEAP_OVERRUN */
    if (scenario == UNSET_COUNT)
        block[0]++; /* UNSET_COUNT */
    if (block[0] == 7) /* UNSET */
        sink++;
    if (scenario == AFTER_FREE)
        free((void *)block); /* AFTER_FREE */
    sink = block[2];
    if (scenario == FREED_TWICE) {
        free((void *)other); /* FREED_TWICE */
        free((void *)other);
    }
}

NOINLINE void use_bytes(void)
{
    static uint8_t packet[6] __attribute__((aligned(4)));
    static char label[4];
    char copy[16], line[8] = "seventy";
    *(volatile uint32_t *)&packet[4 * (scenario == WIDE_STORE)] = 1; /* WIDE_STORE */
    strncpy(label, scenario == NO_END ? "four" : "one", sizeof label);
    sink = strlen(label); /* NO_END */
    memcpy(copy, line, scenario == LONG_SOURCE ? sizeof copy : sizeof line); /* LONG_SOURCE */
    sink = copy[0];
}

NOINLINE void take_differences(int first)
{
    static volatile struct { int count, levels[4]; } trace;
    for (int n = first; n < 4; n++)
        sink = trace.levels[n] - trace.levels[n - 1]; /* BEFORE_FIRST */
}

NOINLINE void use_old_block(void)
{
    kept = calloc(4, sizeof *kept);
    for (volatile int n = 0; n < 1000000; n++)
        ;
    free(kept); /* LATE_AFTER_FREE */
    sink = kept[3];
}

NOINLINE void remember(void)
{
    static int lasting;
    int local = sink;
    kept = scenario == DEAD_FRAME ? &local : &lasting; /* DEAD_FRAME */
    sink = *kept;
}

NOINLINE void take_events(void)
{
    if (scenario != UNGUARDED)
        interrupts_off();
    events--; /* UNGUARDED */
    interrupts_on();
    while (ring.tail != ring.head)
        sink = ring.items[ring.tail++ % 16];
}

void go_deep(void)
{
    volatile char room[sizeof side_stack - 32];
    room[0] = 1; /* DEEP */
}

NOINLINE void on_side_stack(void)
{
#ifdef __riscv
    __asm__ volatile("mv s1, sp; mv sp, %0; call go_deep; mv sp, s1" ::"r"(side_stack + 63) : "s1", "ra", "a5");
#else
    __asm__ volatile("mov r4, sp; mov sp, %0; bl go_deep; mov sp, r4" ::"r"(side_stack + 62) : "r4", "lr", "r3");
#endif
}

int main(void)
{
    name_channel(8 + (scenario == OVERRUN));
    use_blocks();
    use_bytes();
    take_differences(scenario != BEFORE_FIRST);
    if (scenario == LATE_AFTER_FREE)
        use_old_block();
    if (scenario == DEEP)
        on_side_stack();
    remember();
    sink = *kept;
    timer_start();
    for (int n = 0; n < 4; n++) {
        wait_ticks(2);
        take_events();
    }
    finished();
}
