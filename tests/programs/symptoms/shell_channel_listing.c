/* hang on m3 rv32 at -Og: a loop over the instances of a channel advances a leftover variable, and not the index that it asks about. */
/* After https://github.com/zephyrproject-rtos/zephyr/pull/72925 */
#include "board.h"

enum { VOLTAGE, CURRENT, HEAT, KINDS };

struct channel {
    uint16_t kind, index;
};

static const struct {
    struct channel channel;
    int32_t value;
} samples[] = {{{CURRENT, 0}, 410}, {{CURRENT, 1}, 385}, {{HEAT, 0}, 31}};
static int32_t last_printed;
uint32_t lines, instances;

NOINLINE void finished(void) { for (;;) ; }

NOINLINE int decode(struct channel wanted, int32_t *value)
{
    for (size_t i = 0; i < sizeof samples / sizeof samples[0]; i++) {
        if (samples[i].channel.kind == wanted.kind && samples[i].channel.index == wanted.index) {
            *value = samples[i].value;
            return 0;
        }
    }
    return -1;
}

NOINLINE void print_value(int32_t value)
{
    last_printed = value;
    lines++;
}

NOINLINE void list_channels(void)
{
    for (int kind = 0; kind < KINDS; kind++) {
        struct channel channel = {kind, 0};
        uint32_t index = 0;
        int32_t value;
        while (decode(channel, &value) == 0) {
            print_value(value);
            index++; /* GUILTY FIX: s/index/channel.index/ */
        }
        instances += index;
    }
}

int main(void)
{
    list_channels();
    finished();
}
