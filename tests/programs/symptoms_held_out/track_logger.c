/* log_date == 140623 on m3 at -O0: a sentence with too few fields passes its checksum and wipes the date that was known. */
/* After https://github.com/adafruit/Adafruit_GPS/issues/128 */
#include "board.h"

struct fix { uint32_t time, latitude, longitude, date; };

static const char *const sentences[] = {
    "RMC,091500,48117,11516,140623*",
    "RMC,091501,48118,11516,140623*",
    "RMC,091502,48118,11517,140623*",
    "RMC,091503,481*",
};
static struct fix fix;
uint32_t log_date, points;

NOINLINE void finished(void) { for (;;) ; }

static uint8_t checksum(const char *text)
{
    uint8_t sum = 0;
    while (*text != '*')
        sum ^= *text++;
    return sum;
}

static const char *field(const char *text, int index)
{
    for (; index && *text != '*'; text++)
        if (*text == ',')
            index--;
    return text;
}

static uint32_t number(const char *text)
{
    uint32_t value = 0;
    while (*text >= '0' && *text <= '9')
        value = value * 10 + *text++ - '0';
    return value;
}

static int parse(const char *text, uint8_t sent_sum)
{
    if (checksum(text) != sent_sum) /* GUILTY FIX: s/sent_sum/sent_sum || *field(text, 4) == '*'/ */
        return 0;
    fix.time = number(field(text, 1));
    fix.latitude = number(field(text, 2));
    fix.longitude = number(field(text, 3));
    fix.date = number(field(text, 4)); /* GUILTY */
    return 1;
}

int main(void)
{
    static const uint8_t sums[] = {0x5a, 0x54, 0x56, 0x6f};
    for (int i = 0; i < 4; i++)
        points += parse(sentences[i], sums[i]);
    log_date = fix.date;
    finished();
}
