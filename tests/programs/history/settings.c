/* Each scenario sets a Cortex-M's stack or timer up wrongly. */
#include "board.h"

enum { unset_process_stack, low_end, short_pop, unpopped, long_period };

#define SYSTICK ((volatile uint32_t *)0xE000E010)

void (*volatile on_done)(void);
uint32_t stack[32];
volatile int count;

NOINLINE void work(void)
{
    volatile int steps[4] = {1, 2, 3, 4};
    count += steps[count & 3];
}

__attribute__((naked)) void work_and_leave(void)
{
    __asm__ volatile("movs r4, #0\n push {r4, lr}\n bl work\n pop {pc}"); /* short_pop */
}

__attribute__((naked)) void save(void)
{
    __asm__ volatile("push {r4}\n bx lr"); /* unpopped */
}

NOINLINE void serve(void)
{
    if (SCENARIO == short_pop)
        work_and_leave();
    else if (SCENARIO == unpopped)
        save();
    work();
    count++;
}

int main(void)
{
    on_done = work;
    if (SCENARIO == low_end)
        __asm__ volatile("msr psp, %0" ::"r"(stack)); /* low_end */
    if (SCENARIO <= low_end)
        __asm__ volatile("msr control, %0\n isb" ::"r"(2)); /* unset_process_stack */
    if (SCENARIO == long_period) {
        SYSTICK[1] = 1 << 24; /* long_period */
        SYSTICK[0] = 7;
        wait_ticks(2);
    }
    serve();
    if (on_done != work)
        __builtin_trap();
    for (;;)
        ;
}
