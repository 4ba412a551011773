/* wakeups == 5 on m3 rv32 at -Os: reads and writes of retained memory ignore their offset, so two records share a place. */
/* After https://github.com/SuperHouse/esp-open-rtos/issues/328 */
#include "board.h"

#define WORDS 32
#define COUNTER_AT 4
#define NETWORK_AT 12

static volatile uint32_t retained[WORDS];
uint32_t wakeups;

NOINLINE void finished(void) { for (;;) ; }

NOINLINE int keep(unsigned offset, const uint32_t *from, unsigned count)
{
    if (offset + count > WORDS)
        return -1;
    for (unsigned i = 0; i < count; i++)
        retained[i] = from[i]; /* GUILTY FIX: s/retained.i./retained[offset + i]/ */
    return 0;
}

NOINLINE int recall(unsigned offset, uint32_t *to, unsigned count)
{
    if (offset + count > WORDS)
        return -1;
    for (unsigned i = 0; i < count; i++)
        to[i] = retained[i]; /* GUILTY FIX: s/retained.i./retained[offset + i]/ */
    return 0;
}

NOINLINE void wake_once(int joined)
{
    uint32_t count = 0;
    recall(COUNTER_AT, &count, 1);
    count++;
    keep(COUNTER_AT, &count, 1);
    if (joined) {
        uint32_t network[3] = {11, 0xc0a80117, 0xffffff00};
        keep(NETWORK_AT, network, 3);
    }
}

int main(void)
{
    for (int i = 0; i < 5; i++)
        wake_once(i == 1);
    recall(COUNTER_AT, &wakeups, 1);
    finished();
}
