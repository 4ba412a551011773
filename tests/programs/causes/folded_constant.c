/* bad_pointer on m3 m0: the optimiser folds a constant and its copy into one store. */
#include <string.h>
#include "board.h"

typedef struct {
    uint32_t *data;
    uint32_t stamp;
} event_t;
event_t ring[4];
uint32_t reading;
volatile uint32_t total;

static void post(const event_t *event) { memcpy(&ring[ticks % 4], event, sizeof *event); }

void on_tick(void)
{
    event_t event = {&reading, ticks};
    if (ticks == 9) /* FIX: s/ticks == 9/0/ */
        event.data = (uint32_t *)0x6badf000; /* GUILTY */
    post(&event);
}

int main(void)
{
    timer_start();
    wait_ticks(5);
    for (;;)
        for (int i = 0; i < 4; i++)
            total += *((volatile event_t *)ring)[i].data;
}
