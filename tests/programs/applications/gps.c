/* A GPS receiver's sentence parser, with checksums and conversion of the fields. */
#include "console.h"

enum state { IDLE, BODY, SUM_HIGH, SUM_LOW };

struct parser {
    enum state state;
    uint8_t length, sum, given;
    char body[40];
};

static const char input[] =
    "$FIX,123519,4807.038,N,08,545*1A\r\n$FIX,123520,4807.112,N,09,551*1D\r\n"
    "noise$SPD,224*5F\r\n$FIX,123521,4807.190,N,07,560*00\r\n$TXT,ANTENNA OK*0F\r\n"
    "$FIX,1235$FIX,123523,4807.301,N,02,498*11\r\n$SPD,87*64\r\n"
    "$FIX,235958,3351.720,S,11,-12*19\r\n";

static struct parser parser;
int sentences, bad_sums, fixes, latitude, highest, top_speed;

static uint8_t hex_value(char c)
{
    return c >= 'A' ? c - 'A' + 10 : c - '0';
}

static const char *field(const char *text, int index)
{
    while (index > 0 && *text) {
        if (*text++ == ',')
            index--;
    }
    return text;
}

/* Skips the decimal point: "12.5" gives 125. */
int number(const char *text)
{
    bool negative = *text == '-';
    int value = 0;
    for (text += negative; *text && *text != ','; text++) {
        if (*text != '.')
            value = value * 10 + (*text - '0');
    }
    return negative ? -value : value;
}

static void take_fix(const char *body)
{
    int clock = number(field(body, 1));
    int angle = number(field(body, 2));
    int satellites = number(field(body, 4));
    int altitude = number(field(body, 5));
    if (satellites < 4) {
        print("no fix: %d satellites\n", satellites);
        return;
    }
    int seconds = clock / 10000 * 3600 + clock / 100 % 100 * 60 + clock % 100;
    latitude = angle / 100000 * 1000000 + angle % 100000 * 1000 / 60;
    if (*field(body, 3) == 'S')
        latitude = -latitude;
    if (altitude > highest)
        highest = altitude;
    fixes++;
    print("fix at %d s: latitude %d, altitude %d m\n", seconds, latitude, altitude);
}

void take_sentence(const char *body)
{
    sentences++;
    if (strncmp(body, "FIX,", 4) == 0) {
        take_fix(body);
    } else if (strncmp(body, "SPD,", 4) == 0) {
        int speed = number(field(body, 1)) * 1852 / 10000;
        if (speed > top_speed)
            top_speed = speed;
        print("speed %d km/h\n", speed);
    } else {
        print("ignored %.3s\n", body);
    }
}

void feed(struct parser *p, char c)
{
    if (c == '$') {
        if (p->state != IDLE)
            print("sentence cut short\n");
        *p = (struct parser){ .state = BODY };
        return;
    }
    switch (p->state) {
    case IDLE:
        break;
    case BODY:
        if (c == '*') {
            p->state = SUM_HIGH;
        } else if (p->length < sizeof p->body - 1) {
            p->body[p->length++] = c;
            p->sum ^= c;
        }
        break;
    case SUM_HIGH:
        p->given = hex_value(c) << 4;
        p->state = SUM_LOW;
        break;
    case SUM_LOW:
        p->given |= hex_value(c);
        p->state = IDLE;
        if (p->given == p->sum) {
            take_sentence(p->body);
        } else {
            bad_sums++;
            print("bad checksum %02X, expected %02X\n", p->given, p->sum);
        }
        break;
    }
}

int main(void)
{
    for (const char *at = input; *at; at++)
        feed(&parser, *at);
    print("sentences %d, bad %d, fixes %d\n", sentences, bad_sums, fixes);
    print("highest %d m, top speed %d km/h\n", highest, top_speed);
    finished();
}
