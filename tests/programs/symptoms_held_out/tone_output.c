/* measured_hz == 9000 on m3 at -O2: the search picks a divider with a fraction, and only its whole part is programmed. */
/* After https://github.com/khoih-prog/RP2040_PWM/issues/1 */
#include "board.h"

#define CLOCK_HZ 125000000u

struct setting { uint32_t sixteenths, period; };

volatile struct { uint8_t whole, fraction; uint16_t top; } slice;
uint32_t measured_hz;

NOINLINE void finished(void) { for (;;) ; }

NOINLINE struct setting best_setting(uint32_t hz)
{
    struct setting best = {16, 1};
    uint32_t wanted = CLOCK_HZ * 16 / hz, least = UINT32_MAX;
    for (uint32_t sixteenths = 16; sixteenths < 32; sixteenths++) {
        uint32_t period = (wanted + sixteenths / 2) / sixteenths;
        uint32_t made = period * sixteenths;
        uint32_t error = made > wanted ? made - wanted : wanted - made;
        if (period <= 65536 && error < least) {
            least = error;
            best = (struct setting){sixteenths, period};
        }
    }
    return best;
}

NOINLINE void set_divider(uint8_t whole, uint8_t fraction)
{
    slice.whole = whole;
    slice.fraction = fraction;
}

static void start_tone(uint32_t hz)
{
    struct setting chosen = best_setting(hz);
    set_divider(chosen.sixteenths / 16, 0); /* GUILTY FIX: s/, 0/, chosen.sixteenths % 16/ */
    slice.top = chosen.period - 1;
}

NOINLINE uint32_t count_frequency(void)
{
    uint32_t cycle = (slice.whole * 16 + slice.fraction) * (slice.top + 1);
    return (CLOCK_HZ * 16 + cycle / 2) / cycle;
}

int main(void)
{
    start_tone(9000);
    measured_hz = count_frequency();
    finished();
}
