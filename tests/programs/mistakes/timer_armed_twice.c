/* hang on m3 rv32 at -O0: a list is made a ring, and then counted. */
#include "board.h"

NOINLINE void finished(void) { for (;;) ; }

struct timer { struct timer *next; } blink, beep, *armed;
volatile uint32_t pending;

static void arm(struct timer *timer)
{
    timer->next = armed; /* GUILTY */
    armed = timer;
}

static uint32_t count(void)
{
    uint32_t found = 0;
    for (struct timer *timer = armed; timer; timer = timer->next)
        found++;
    return found;
}

int main(void)
{
    arm(&blink);
    arm(&beep);
    arm(&blink); /* FIX: s/arm.*;// */
    pending = count();
    finished();
}
