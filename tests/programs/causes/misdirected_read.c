/* out_of_bounds_write: a damaged pointer still names good memory, and junk is read through it. */
#include "board.h"

typedef struct {
    void (*start)(void);
} driver_t;
volatile uint32_t starts, slot = 2;

static void start(void) { starts++; }

driver_t motor = {start};
char greeting[] = "pppppppppppp";
struct {
    void *buffers[2];
    driver_t *volatile driver;
} unit;

NOINLINE void lend(void *buffer)
{
    unit.buffers[slot] = buffer; /* GUILTY FIX: s/slot/slot % 2/ */
}

int main(void)
{
    unit.driver = &motor;
    timer_start();
    lend(greeting);
    for (;;) {
        wait_ticks(3);
        unit.driver->start();
    }
}
