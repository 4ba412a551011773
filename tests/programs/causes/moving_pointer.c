/* out_of_bounds_write: a log's write pointer is never wrapped. */
#include "board.h"

struct {
    uint32_t entries[40];
    void (*export)(void);
} journal;
uint32_t *cursor;
volatile uint32_t exports;

static void export(void) { exports++; }

NOINLINE void note(uint32_t code)
{
    *cursor++ = code; /* GUILTY */
}

int main(void)
{
    journal.export = export;
    cursor = journal.entries;
    timer_start();
    for (int i = 0; i < 41; i++) { /* FIX: s/41/40/ */
        wait_ticks(3);
        note(0x70000000 + 4 * i);
    }
    for (;;) {
        wait_ticks(20);
        journal.export();
    }
}
