/* stamp == 181203 on m3 rv32 at -O2: the number of a clock's last register is used as a count, so the year is never read. */
/* After https://github.com/Libelium/waspmoteapi/issues/34 */
#include "board.h"

enum { SECONDS, MINUTES, HOURS, WEEKDAY, DAY, MONTH, YEAR };

static volatile uint8_t chip[8] = {0x41, 0x07, 0x16, 0x02, 0x03, 0x12, 0x18};
static struct {
    uint8_t second, minute, hour, weekday, day, month, year;
} now;
uint32_t stamp;

NOINLINE void finished(void) { for (;;) ; }

static uint8_t from_bcd(uint8_t bcd) { return (bcd >> 4) * 10 + (bcd & 15); }

NOINLINE void clock_read(int end)
{
    for (int i = 0; i < end; i++) {
        uint8_t value = from_bcd(chip[i]);
        switch (i) {
        case SECONDS: now.second = value; break;
        case MINUTES: now.minute = value; break;
        case HOURS: now.hour = value; break;
        case WEEKDAY: now.weekday = value; break;
        case DAY: now.day = value; break;
        case MONTH: now.month = value; break;
        case YEAR: now.year = value; break;
        }
    }
}

NOINLINE uint32_t date_stamp(void)
{
    clock_read(YEAR); /* GUILTY FIX: s/YEAR/YEAR + 1/ */
    return now.year * 10000 + now.month * 100 + now.day;
}

int main(void)
{
    stamp = date_stamp();
    finished();
}
