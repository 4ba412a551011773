/* protection_violation on m3: the region over the settings is read-only. */
#include "board.h"

#define MPU ((volatile uint32_t *)0xE000ED90)
#define READ_ONLY (6u << 24)
#define READ_WRITE (3u << 24)
uint32_t settings[8] __attribute__((aligned(32)));

NOINLINE void protect(void)
{
    MPU[2] = 0;
    MPU[3] = (uint32_t)settings;
    MPU[4] = READ_ONLY | 4 << 1 | 1; /* GUILTY FIX: s/READ_ONLY/READ_WRITE/ */
    MPU[2] = 1;
    MPU[3] = 0x30000000;
    MPU[4] = 4 << 1 | 1;
    MPU[1] = 5;
}

NOINLINE void save(void) { settings[2] = ticks; }

int main(void)
{
    protect();
    timer_start();
    for (;;) {
        wait_ticks(10);
        save();
    }
}
