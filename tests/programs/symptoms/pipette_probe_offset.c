/* femtofarads == 21000 on m3 at -Os: an offset is not masked to its field, so a large one changes the input that is measured. */
/* After https://github.com/Opentrons/ot3-firmware/pull/495 */
#include "board.h"

#define STEP 3000
#define SINGLE_ENDED (4u << 10)

static uint16_t setup_register;
static int32_t at_probe;
static uint32_t offset_steps;
int32_t femtofarads;

NOINLINE void finished(void) { for (;;) ; }

/* Stands for the converter. Any other input than the probe gives full scale. */
NOINLINE int32_t convert(void)
{
    if ((setup_register & 7u << 10) != SINGLE_ENDED)
        return 15000;
    int32_t rest = at_probe - (setup_register >> 5 & 31) * STEP;
    return rest > 15000 ? 15000 : rest < -15000 ? -15000 : rest;
}

NOINLINE void set_offset(uint32_t steps)
{
    offset_steps = steps & 0xff; /* GUILTY FIX: s/0xff/0x1f/ */
    setup_register = SINGLE_ENDED | offset_steps << 5;
}

NOINLINE int32_t measure(void)
{
    int32_t value = convert() + (int32_t)offset_steps * STEP;
    set_offset(value > 0 ? value / STEP : 0);
    return value;
}

int main(void)
{
    static const int32_t touches[] = {9000, 12000, 150000, 21000};
    set_offset(0);
    for (int i = 0; i < 4; i++) {
        at_probe = touches[i];
        for (int n = 0; n < 9; n++)
            femtofarads = measure();
    }
    finished();
}
