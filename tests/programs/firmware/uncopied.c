/* Start-up code that leaves something out. */
#include "board.h"

enum { DATA, WRONG_SOURCE, CODE };

NOINLINE void finished(void) { for (;;); }

void (*volatile next_step)(void) = finished;
volatile int turns;

NOINLINE __attribute__((section(".data.code"))) void count(void) { turns++; }

NOINLINE int main(void)
{
    if (SCENARIO == CODE)
        count();
    next_step();
    return 0;
}

void __wrap_c_start(void)
{
    extern volatile uint32_t _sidata[], _sdata[], _edata[];
    for (int n = 0; SCENARIO == WRONG_SOURCE && _sdata + n < _edata; n++)
        _sdata[n] = _sidata[n + 64]; /* WRONG_SOURCE */
    main(); /* DATA */ /* CODE */
    finished();
}
