/* stamp == 36074 on m3 rv32 at -Os: setting the date writes back the time of day that was read before the user began to type. */
/* After https://github.com/sparkfun/OpenLog_Artemis/issues/89 */
#include "board.h"

struct moment { uint8_t year, month, day, hour, minute, second; };

static struct moment rtc = {24, 1, 1, 10, 0, 20};
static const char *typed = "25\r11\r28\r";
uint32_t stamp;

NOINLINE void finished(void) { for (;;) ; }

NOINLINE void rtc_get(struct moment *now) { *now = rtc; }
NOINLINE void rtc_set(const struct moment *now) { rtc = *now; }

static void sleep_seconds(unsigned count)
{
    while (count--) {
        if (++rtc.second == 60) {
            rtc.second = 0;
            rtc.minute++;
        }
    }
}

static char next_key(void)
{
    sleep_seconds(6);
    return *typed++;
}

NOINLINE uint8_t ask_number(void)
{
    uint8_t number = 0;
    for (char key = next_key(); key != '\r'; key = next_key())
        number = number * 10 + key - '0';
    return number;
}

static void date_menu(void)
{
    struct moment entry;
    rtc_get(&entry); /* GUILTY */
    uint8_t year = ask_number();
    uint8_t month = ask_number();
    uint8_t day = ask_number(); /* FIX: s/;/; rtc_get(&entry);/ */
    entry.year = year;
    entry.month = month;
    entry.day = day;
    rtc_set(&entry); /* GUILTY */
}

int main(void)
{
    struct moment now;
    date_menu();
    rtc_get(&now);
    stamp = now.hour * 3600 + now.minute * 60 + now.second;
    finished();
}
