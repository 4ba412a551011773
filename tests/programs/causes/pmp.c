/* protection_violation on rv32 rv64: a locked entry makes the settings read-only. */
#include "board.h"

uint32_t settings[8] __attribute__((aligned(32)));

NOINLINE void protect(void)
{
    __asm__ volatile("csrw pmpaddr0, %0" ::"r"((uintptr_t)settings >> 2 | 3));
    __asm__ volatile("csrw pmpcfg0, %0; sfence.vma" ::"r"(0x99)); /* GUILTY FIX: s/0x99/0x9b/ */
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
