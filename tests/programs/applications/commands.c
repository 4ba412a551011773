/* A serial console with a line editor and a table of commands that take arguments. */
#include "console.h"

#define MAX_WORDS 4

struct command {
    const char *name;
    uint8_t arguments;
    bool (*handler)(const int *values);
};

static const char keys[] =
    "pin 3 1\rpin 6 1\rpwn\bm 40\r  add  120 -45\rreboot\rjunk\025pin 3 0\r"
    "pwm 140\radd 7\r\r\bpwm 79\b5\rpin 9 1\rpin 0 1\radd 1000 234\r";
static char line[24];
static uint8_t length;
uint8_t port, compare;
int total, executed, errors, erased;

static bool set_pin(const int *values)
{
    if (values[0] < 0 || values[0] > 7)
        return false;
    if (values[1])
        port |= 1 << values[0];
    else
        port &= ~(1 << values[0]);
    print("port is 0x%02x\n", port);
    return true;
}

static bool set_pwm(const int *values)
{
    if (values[0] < 0 || values[0] > 100)
        return false;
    compare = (values[0] * 255 + 50) / 100;
    print("duty %d%%, compare %d\n", values[0], compare);
    return true;
}

static bool add(const int *values)
{
    total += values[0] + values[1];
    print("total is %d\n", total);
    return true;
}

static const struct command table[] = {
    { "pin", 2, set_pin }, { "pwm", 1, set_pwm }, { "add", 2, add }, { NULL, 0, NULL },
};

static int number(const char *text)
{
    bool negative = *text == '-';
    int value = 0;
    for (text += negative; *text >= '0' && *text <= '9'; text++)
        value = value * 10 + (*text - '0');
    return negative ? -value : value;
}

static void refuse(const char *name, const char *reason)
{
    errors++;
    print("%s: %s\n", name, reason);
}

void execute(char *text)
{
    char *words[MAX_WORDS];
    int values[MAX_WORDS - 1] = { 0 };
    int count = 0;
    for (char *at = text; *at; at++) {
        if (*at == ' ')
            *at = '\0';
        else if ((at == text || at[-1] == '\0') && count < MAX_WORDS)
            words[count++] = at;
    }
    if (count == 0)
        return;
    for (int i = 1; i < count; i++)
        values[i - 1] = number(words[i]);
    const struct command *c = table;
    while (c->name && strcmp(c->name, words[0]) != 0)
        c++;
    if (!c->name)
        refuse(words[0], "unknown command");
    else if (count - 1 != c->arguments)
        refuse(c->name, "wrong number of arguments");
    else if (!c->handler(values))
        refuse(c->name, "out of range");
    else
        executed++;
}

void edit(char key)
{
    switch (key) {
    case '\r':
        line[length] = '\0';
        execute(line);
        length = 0;
        break;
    case '\b':
        if (length > 0) {
            length--;
            erased++;
        }
        break;
    case '\025':
        erased += length;
        length = 0;
        break;
    default:
        if (length < sizeof line - 1)
            line[length++] = key;
    }
}

int main(void)
{
    for (const char *key = keys; *key; key++)
        edit(*key);
    print("executed %d, errors %d, erased %d\n", executed, errors, erased);
    finished();
}
