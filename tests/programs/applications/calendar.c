/* A real-time clock with BCD registers, leap years and alarms. */
#include "console.h"

#define MATCH_DAY 0x01
#define MATCH_WEEKDAY 0x02
#define ONCE 0x04
#define ENABLED 0x80

struct clock {
    uint8_t minute, hour, day, month, year, weekday;
};

struct alarm {
    uint8_t flags, day, weekday;
};

static const struct clock settings[] = {
    { 0x45, 0x21, 0x27, 0x02, 0x24, 2 },
    { 0x10, 0x08, 0x27, 0x02, 0x23, 1 },
    { 0x59, 0x23, 0x29, 0x12, 0x25, 1 },
    { 0x30, 0x12, 0x28, 0x04, 0x19, 0 },
};
static const char *const names[] = { "Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat" };
static struct alarm alarms[] = {
    { ENABLED | MATCH_DAY | ONCE, 0x01, 0 },
    { ENABLED | MATCH_WEEKDAY, 0, 3 },
    { ENABLED | MATCH_DAY | MATCH_WEEKDAY, 0x29, 4 },
};
static struct clock rtc;
int days_passed, months_passed, alarms_rung, last_ordinal;

static int from_bcd(uint8_t value)
{
    return (value >> 4) * 10 + (value & 0x0f);
}

static uint8_t to_bcd(int value)
{
    return (value / 10) << 4 | value % 10;
}

int month_length(int month, int year)
{
    switch (month) {
    case 2:
        return year % 4 == 0 ? 29 : 28;
    case 4:
    case 6:
    case 9:
    case 11:
        return 30;
    default:
        return 31;
    }
}

void next_day(struct clock *c)
{
    int day = from_bcd(c->day) + 1;
    int month = from_bcd(c->month);
    int year = from_bcd(c->year);
    if (day > month_length(month, year)) {
        day = 1;
        month++;
        months_passed++;
    }
    if (month > 12) {
        month = 1;
        c->year = to_bcd((year + 1) % 100);
        print("happy new year\n");
    }
    c->day = to_bcd(day);
    c->month = to_bcd(month);
    c->weekday = (c->weekday + 1) % 7;
    days_passed++;
}

static void check_alarms(const struct clock *c)
{
    for (int i = 0; i < 3; i++) {
        struct alarm *a = &alarms[i];
        bool day_fits = !(a->flags & MATCH_DAY) || a->day == c->day;
        bool weekday_fits = !(a->flags & MATCH_WEEKDAY) || a->weekday == c->weekday;
        if (!(a->flags & ENABLED) || !day_fits || !weekday_fits)
            continue;
        if (a->flags & ONCE)
            a->flags &= ~ENABLED;
        alarms_rung++;
        print("alarm %d on 20%02x-%02x-%02x\n", i, c->year, c->month, c->day);
    }
}

void advance(struct clock *c, int minutes)
{
    minutes += from_bcd(c->hour) * 60 + from_bcd(c->minute);
    c->minute = to_bcd(minutes % 60);
    c->hour = to_bcd(minutes / 60 % 24);
    for (int days = minutes / 1440; days > 0; days--) {
        next_day(c);
        check_alarms(c);
    }
}

static void show(const struct clock *c)
{
    last_ordinal = from_bcd(c->day);
    for (int month = 1; month < from_bcd(c->month); month++)
        last_ordinal += month_length(month, from_bcd(c->year));
    print("%s 20%02x-%02x-%02x %02x:%02x, day %d of the year\n", names[c->weekday],
          c->year, c->month, c->day, c->hour, c->minute, last_ordinal);
}

int main(void)
{
    for (int turn = 0; turn < 40; turn++) {
        if (turn % 10 == 0)
            rtc = settings[turn / 10];
        advance(&rtc, 487);
        if (turn % 5 == 4)
            show(&rtc);
    }
    print("days %d, months %d, alarms %d\n", days_passed, months_passed, alarms_rung);
    finished();
}
