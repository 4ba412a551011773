/* minute_of_day == 1067 on rv32 at -O0: a conversion to packed decimal multiplies before it divides. */
/* After https://github.com/feilipu/avrfreertos/issues/10 */
#include "board.h"

struct time {
    uint8_t hour, minute;
};

static uint8_t clock_registers[3];
uint32_t minute_of_day;

NOINLINE void finished(void) { for (;;) ; }

static uint8_t pack(uint8_t number)
{
    return number * 16 / 10 + number % 10; /* GUILTY FIX: s/number . 16 . 10/number / 10 * 16/ */
}

static uint8_t unpack(uint8_t packed)
{
    return packed * 10 / 16 + packed % 16; /* GUILTY FIX: s/packed . 10 . 16/packed / 16 * 10/ */
}

static void clock_set(const struct time *time)
{
    clock_registers[0] = 0;
    clock_registers[1] = pack(time->minute) & 0x7f;
    clock_registers[2] = pack(time->hour) & 0x3f;
}

static void clock_get(struct time *time)
{
    time->minute = unpack(clock_registers[1]);
    time->hour = unpack(clock_registers[2]);
}

int main(void)
{
    struct time supper = {17, 47}, shown;
    clock_set(&supper);
    clock_get(&shown);
    minute_of_day = shown.hour * 60 + shown.minute;
    finished();
}
