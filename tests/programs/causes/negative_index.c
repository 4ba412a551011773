/* out_of_bounds_write: "not found" is used as an index. */
#include "board.h"

static struct {
    void (*notify)(void);
    uint32_t deadlines[6];
} scheduler;
const uint8_t ids[6] = {3, 5, 8, 13, 21, 34};
volatile uint32_t notified, wanted = 9; /* FIX: s/9/8/ */

static void notify(void) { notified++; }

NOINLINE int find(uint32_t id)
{
    for (int i = 0; i < 6; i++)
        if (ids[i] == id)
            return i;
    return -1;
}

int main(void)
{
    scheduler.notify = notify;
    timer_start();
    wait_ticks(10);
    scheduler.deadlines[find(wanted)] = 0x70000000 + ticks * 2; /* GUILTY */
    for (;;) {
        wait_ticks(40);
        __asm__ volatile("" ::"r"(&scheduler) : "memory");
        scheduler.notify();
    }
}
