/* assertion: a duty cycle is computed on the wrong scale, and rejected much later. */
#include <assert.h>
#include "board.h"

struct {
    uint32_t channel, duty;
} request;
volatile uint32_t output, knob = 200;

__attribute__((noipa)) void __assert_func(const char *file, int line, const char *function, const char *text)
{
    for (;;)
        ;
}

NOINLINE void read_knob(void)
{
    request.duty = knob * 100 / 128; /* GUILTY FIX: s/128/256/ */
}

NOINLINE void set_duty(uint32_t percent)
{
    assert(percent <= 100);
    output = percent;
}

int main(void)
{
    timer_start();
    for (;;) {
        read_knob();
        wait_ticks(20);
        set_duty(request.duty);
    }
}
