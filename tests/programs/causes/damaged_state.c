/* out_of_bounds_write: a string changes a state, which then indexes past a table of handlers. */
#include <string.h>
#include "board.h"

volatile uint32_t steps;

static void step(void) { steps++; }

struct {
    char tag[4];
    uint8_t state;
} machine;
void (*handlers[3])(void) = {step, step, step};
const char *volatile incoming = "ABCDE"; /* FIX: s/ABCDE/ABC/ */

NOINLINE void set_tag(const char *tag)
{
    strcpy(machine.tag, tag); /* GUILTY */
}

int main(void)
{
    timer_start();
    set_tag(incoming);
    for (;;) {
        wait_ticks(2);
        handlers[machine.state]();
    }
}
