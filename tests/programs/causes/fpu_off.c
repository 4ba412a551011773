/* fpu_disabled on m4: CPACR is written with the wrong bits. */
#include "board.h"

#define CPACR (*(volatile uint32_t *)0xE000ED88)
volatile float gain = 1.5f, level = 2.0f;

NOINLINE void enable_fpu(void)
{
    CPACR = 0xF << 2; /* GUILTY FIX: s/<< 2/<< 20/ */
}

NOINLINE void amplify(void) { level = level * gain; }

int main(void)
{
    enable_fpu();
    timer_start();
    for (;;) {
        wait_ticks(10);
        amplify();
    }
}
