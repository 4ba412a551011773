/* An energy meter that turns calibrated pulse counts into tariff registers and a bill. */
#include "console.h"

#define WINDOW 4
#define DEMAND_LIMIT 3200
#define OVERLOAD 0x01
#define NO_LOAD 0x02

enum tariff { NIGHT, DAY, PEAK, TARIFFS };

struct calibration {
    uint16_t pulses_per_kwh, gain_per_1024;
    uint8_t creep;
};

static const struct calibration calibration = { 1600, 1041, 5 };
static const uint16_t profile[12] = {
    210, 2, 260, 900, 1500, 700, 1100, 640, 1900, 2900, 1300, 420,
};
static const uint8_t cents_per_kwh[TARIFFS] = { 12, 27, 44 };
static const char *const names[TARIFFS] = { "night", "day", "peak" };
static int registers[TARIFFS];
static uint16_t window[WINDOW];
static uint16_t counter = 50000, last_counter = 50000;
static uint8_t status;
static int carry;
int total_wh, peak_demand, peak_slot, overloads, bill;

static enum tariff tariff_at(int hour)
{
    switch (hour) {
    case 17:
    case 18:
    case 19:
        return PEAK;
    default:
        return hour < 7 || hour >= 22 ? NIGHT : DAY;
    }
}

static int read_pulses(void)
{
    uint16_t pulses = counter - last_counter;
    last_counter = counter;
    return pulses;
}

int to_watt_hours(const struct calibration *c, int pulses)
{
    if (pulses < c->creep) {
        if (!(status & NO_LOAD))
            print("no load: %d pulses ignored\n", pulses);
        status |= NO_LOAD;
        return 0;
    }
    status &= ~NO_LOAD;
    int corrected = (pulses * c->gain_per_1024 + 512) >> 10;
    int scaled = corrected * 1000 + carry;
    carry = scaled % c->pulses_per_kwh;
    return scaled / c->pulses_per_kwh;
}

void track_demand(int slot, int energy)
{
    int sum = 0;
    window[slot % WINDOW] = energy;
    for (int i = 0; i < WINDOW; i++)
        sum += window[i];
    int demand = sum * 2 / WINDOW;
    if (demand > peak_demand) {
        peak_demand = demand;
        peak_slot = slot;
    }
    if (demand > DEMAND_LIMIT && !(status & OVERLOAD)) {
        status |= OVERLOAD;
        overloads++;
        print("overload: %d W in slot %d\n", demand, slot);
    } else if (demand < DEMAND_LIMIT - 400 && (status & OVERLOAD)) {
        status &= ~OVERLOAD;
        print("overload cleared\n");
    }
}

static void make_bill(void)
{
    bill = 35;
    for (int t = NIGHT; t < TARIFFS; t++) {
        int cost = (registers[t] * cents_per_kwh[t] + 500) / 1000;
        bill += cost;
        print("%s: %d Wh, %d cents\n", names[t], registers[t], cost);
    }
}

int main(void)
{
    for (int slot = 0; slot < 48; slot++) {
        int load = profile[slot / 4];
        counter += load + load * (slot % 3) / 16;
        int energy = to_watt_hours(&calibration, read_pulses());
        registers[tariff_at(slot / 2)] += energy;
        total_wh += energy;
        track_demand(slot, energy);
        if (slot % 8 == 7)
            print("hour %d: %d Wh so far\n", (slot + 1) / 2, total_wh);
    }
    make_bill();
    print("peak %d W in slot %d, overloads %d\n", peak_demand, peak_slot, overloads);
    print("bill %d.%02d\n", bill / 100, bill % 100);
    finished();
}
