/* A battery gauge that filters ADC readings and follows a cell's state of charge. */
#include "console.h"

#define WINDOW 4
#define REFERENCE_MV 3300u
#define ADC_MASK 0x0fff
#define CHARGER 0x8000
#define POINTS 6

enum state { DISCHARGING, LOW, CHARGING, FULL };

struct point {
    uint16_t millivolts;
    uint8_t percent;
};

struct filter {
    uint16_t values[WINDOW];
    uint32_t sum;
    uint8_t next, count;
};

static const struct point curve[POINTS] = {
    {3300, 0}, {3600, 10}, {3700, 35}, {3800, 58}, {4000, 84}, {4180, 100},
};
static const uint16_t readings[] = {
    0x09b4, 0x0998, 0x0979, 0x0960, 0x0941, 0x0930, 0x0912, 0x0905, 0x08ec, 0x08d0,
    0x08b1, 0x0880, 0x0842, 0x07f0, 0x07d5, 0x07b2, 0x8870, 0x88d4, 0x8910, 0x8948,
    0x8975, 0x89a6, 0x89d0, 0x89f8, 0x8a18, 0x8a28, 0x8a2c, 0x8a2b, 0x8a2d, 0x8a2c,
    0x0a10, 0x09fc, 0x09e9, 0x09da, 0x09c4, 0x09b0,
};
static const char *const names[] = {"discharging", "low", "charging", "full"};
static struct filter filter;
static enum state state;

uint16_t voltage;
uint16_t lowest = UINT16_MAX;
uint8_t charge;
uint8_t changes;
uint16_t charging_turns;

static uint16_t to_millivolts(uint16_t reading)
{
    uint32_t counts = reading & ADC_MASK;
    /* The cell is measured through a divider of two. */
    return (counts * REFERENCE_MV * 2 + 2048) >> 12;
}

uint16_t average(struct filter *window, uint16_t value)
{
    window->sum -= window->values[window->next];
    window->values[window->next] = value;
    window->sum += value;
    window->next = (window->next + 1) % WINDOW;
    if (window->count < WINDOW)
        window->count++;
    return window->sum / window->count;
}

uint8_t to_percent(uint16_t millivolts)
{
    if (millivolts <= curve[0].millivolts)
        return 0;
    for (int i = 1; i < POINTS; i++) {
        const struct point *below = &curve[i - 1];
        if (millivolts < curve[i].millivolts) {
            int span = curve[i].millivolts - below->millivolts;
            int rise = curve[i].percent - below->percent;
            return below->percent + (millivolts - below->millivolts) * rise / span;
        }
    }
    return 100;
}

static enum state next_state(bool plugged)
{
    switch (state) {
    case DISCHARGING:
        if (plugged)
            return CHARGING;
        return charge < 15 ? LOW : DISCHARGING;
    case LOW:
        return plugged ? CHARGING : LOW;
    case CHARGING:
        if (!plugged)
            return DISCHARGING;
        return charge == 100 ? FULL : CHARGING;
    default:
        return plugged ? FULL : DISCHARGING;
    }
}

int main(void)
{
    for (unsigned turn = 0; turn < sizeof readings / sizeof readings[0]; turn++) {
        voltage = average(&filter, to_millivolts(readings[turn]));
        charge = to_percent(voltage);
        if (voltage < lowest)
            lowest = voltage;
        enum state next = next_state(readings[turn] & CHARGER);
        if (next != state) {
            state = next;
            changes++;
            print("turn %u: now %s\n", turn, names[state]);
            if (state == LOW)
                print("connect the charger\n");
        }
        if (state == CHARGING)
            charging_turns++;
        if (turn % 5 == 0)
            print("cell %d mV, %d percent\n", voltage, charge);
    }
    print("lowest %d mV\n", lowest);
    print("changes %d, turns charging %d\n", changes, charging_turns);
    finished();
}
