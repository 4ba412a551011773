/* bad_pointer: a wrong address waits in a task's registers across many task switches. */
#include "board.h"

#include "tasks.h"

uintptr_t stack[256];
uint32_t status;

/* Without noipa, GCC 14 copies the constant into the caller, and leaves no trace of this line. */
__attribute__((noipa)) volatile uint32_t *status_register(void)
{
    return (uint32_t *)0xf0002000; /* GUILTY FIX: s/\(uint32_t \*\)\w+/&status/ */
}

static void work(void)
{
    volatile uint32_t *reg = status_register();
    for (;;) {
        while (ticks < 100)
            task_yield();
        *reg = ticks;
    }
}

int main(void)
{
    timer_start();
    task_start(work, stack + 256);
    for (;;) {
        task_yield();
        wait_ticks(1);
    }
}
