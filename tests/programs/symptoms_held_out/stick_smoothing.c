/* feedforward == 0 on m3 rv32 at -O2: a shorter window keeps the old running sum, part of which is then never taken out. */
/* After https://github.com/betaflight/betaflight/pull/9723 */
#include "board.h"

struct average { int32_t sum, samples[4]; uint8_t size, at; };

static const struct { uint8_t window, gain; } profiles[] = {{4, 3}, {2, 5}};
static struct average smoothing;
static uint8_t gain;
static int32_t last_stick;
int32_t feedforward;

NOINLINE void finished(void) { for (;;) ; }

NOINLINE void average_init(struct average *filter, uint8_t size)
{
    filter->at = 0; /* GUILTY FIX: s/filter->at = 0/filter[0] = (struct average){0}/ */
    filter->size = size; /* GUILTY */
}

NOINLINE int32_t average_add(struct average *filter, int32_t sample)
{
    filter->sum += sample - filter->samples[filter->at];
    filter->samples[filter->at] = sample;
    if (++filter->at == filter->size)
        filter->at = 0;
    return filter->sum / filter->size;
}

static void select_profile(int index)
{
    gain = profiles[index].gain;
    average_init(&smoothing, profiles[index].window);
}

static void control_step(int32_t stick)
{
    feedforward = gain * average_add(&smoothing, stick - last_stick);
    last_stick = stick;
}

int main(void)
{
    select_profile(0);
    for (int step = 0; step < 14; step++)
        control_step(step * 12);
    select_profile(1);
    for (int step = 0; step < 20; step++)
        control_step(156);
    finished();
}
