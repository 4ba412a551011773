#include "board.h"

volatile uint32_t ticks;
extern uint32_t _sidata[], _sdata[], _edata[], _sbss[], _ebss[];
extern char _heap_start[];
int main(void);

__attribute__((weak)) void on_tick(void) {}

void wait_ticks(uint32_t count)
{
    uint32_t start = ticks;
    while (ticks - start < count)
        ;
}

void c_start(void)
{
    volatile uint32_t *from = _sidata, *to = _sdata;
    while (to < _edata)
        *to++ = *from++;
    for (to = _sbss; to < _ebss; to++)
        *to = 0;
    main();
    for (;;)
        ;
}

void *_sbrk(ptrdiff_t size)
{
    static char *end = _heap_start;
    end += size;
    return end - size;
}

void *sbrk(ptrdiff_t size) __attribute__((alias("_sbrk")));
