/* dangling_pointer: a local's address is kept after its function has returned. */
#include "board.h"

struct job {
    void (*run)(void);
    uint32_t priority;
};
struct job *pending;
volatile uint32_t runs;

static void run(void) { runs++; }

NOINLINE void submit(void)
{
    struct job job = {run, 1}; /* FIX: s/struct/static struct/ */
    pending = &job; /* GUILTY */
    __asm__ volatile("" ::: "memory");
}

NOINLINE void checksum(void)
{
    volatile uint32_t words[16];
    for (int i = 0; i < 16; i++)
        words[i] = 0x70000000;
}

int main(void)
{
    submit();
    checksum();
    for (;;)
        pending->run();
}
