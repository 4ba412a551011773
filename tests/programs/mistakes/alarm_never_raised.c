/* alarms == 2 on m3 rv32 at -O2: a test has the wrong mask, so the count is never stored at all. */
#include "board.h"

uint8_t status[6] = {0, 4, 1, 0, 5, 1};
uint32_t alarms;

NOINLINE void finished(void) { for (;;) ; }

NOINLINE void raise_alarm(void) { alarms++; }

NOINLINE int is_hot(int sensor)
{
    return (status[sensor] & 8) != 0; /* GUILTY FIX: s/8/4/ */
}

int main(void)
{
    for (int sensor = 0; sensor < 6; sensor++)
        if (is_hot(sensor))
            raise_alarm();
    finished();
}
