/* Start-up code that does not copy the variables' initial values. */
#include "board.h"

NOINLINE void finished(void) { for (;;); }

void (*volatile next_step)(void) = finished;

NOINLINE int main(void)
{
    next_step();
    return 0;
}

void __wrap_c_start(void)
{
    main(); /* start */
    finished();
}
