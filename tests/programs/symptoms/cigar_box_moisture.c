/* percent == 68 on rv32 at -Og: a result is fetched straight after the conversion is started, when the sensor still refuses. */
/* After https://github.com/zephyrproject-rtos/zephyr/pull/116027 */
#include "board.h"

#define CONVERSION_TICKS 4

static volatile uint32_t converting;
static volatile uint16_t sensor_result;
static uint16_t sample;
uint32_t percent, failures;

NOINLINE void finished(void) { for (;;) ; }

/* Stands for the sensor. */
void on_tick(void)
{
    if (converting && --converting == 0)
        sensor_result = 44900;
}

NOINLINE void bus_trigger(void) { converting = CONVERSION_TICKS; }

NOINLINE int bus_read(uint16_t *word)
{
    if (converting)
        return -1;
    *word = sensor_result;
    return 0;
}

NOINLINE int fetch(void)
{
    uint16_t word;
    bus_trigger();
    if (bus_read(&word) < 0) /* GUILTY FIX: s/if/wait_ticks(CONVERSION_TICKS + 1); if/ */
        return -1;
    sample = word;
    return 0;
}

int main(void)
{
    timer_start();
    for (int i = 0; i < 3; i++) {
        if (fetch() < 0)
            failures++;
        percent = sample * 100u / 65535;
        wait_ticks(10);
    }
    finished();
}
