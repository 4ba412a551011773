/* A room thermostat with hysteresis, a daily schedule and minimum run and rest times. */
#include "console.h"

#define HYSTERESIS 5
#define MINIMUM_RUN 3
#define MINIMUM_REST 2
#define TICKS_PER_HOUR 3
#define TICKS (24 * TICKS_PER_HOUR)

struct period {
    uint8_t hour;
    int16_t target;
};

struct boiler {
    bool on;
    uint8_t age;
};

/* Temperatures are in tenths of a degree. */
static const struct period schedule[] = {{0, 160}, {6, 205}, {9, 180}, {17, 215}, {22, 165}};
static const int16_t outside[] = {20, -15, 60, 110, 75, 35};
static struct boiler boiler = {false, MINIMUM_REST};

int16_t room = 172;
int16_t coldest = INT16_MAX;
int16_t warmest = INT16_MIN;
uint16_t starts;
uint16_t run_ticks;
uint16_t delays;

static int16_t target_at(uint8_t hour)
{
    int16_t target = schedule[0].target;
    for (unsigned i = 1; i < sizeof schedule / sizeof schedule[0]; i++) {
        if (hour >= schedule[i].hour)
            target = schedule[i].target;
    }
    return target;
}

static bool wants_heat(int16_t target)
{
    if (room <= target - HYSTERESIS)
        return true;
    if (room >= target + HYSTERESIS)
        return false;
    return boiler.on;
}

bool drive_boiler(struct boiler *unit, bool demand)
{
    uint8_t minimum = unit->on ? MINIMUM_RUN : MINIMUM_REST;
    if (unit->age < UINT8_MAX)
        unit->age++;
    if (demand == unit->on)
        return false;
    if (unit->age < minimum) {
        delays++;
        return false;
    }
    unit->on = demand;
    unit->age = 0;
    if (demand)
        starts++;
    return true;
}

void simulate_room(uint8_t hour)
{
    int16_t loss = (room - outside[hour / 4]) / 36;
    room -= loss;
    if (boiler.on) {
        room += 11;
        run_ticks++;
    }
    if (room < coldest)
        coldest = room;
    if (room > warmest)
        warmest = room;
}

int main(void)
{
    for (unsigned tick = 0; tick < TICKS; tick++) {
        uint8_t hour = tick / TICKS_PER_HOUR;
        unsigned minute = tick % TICKS_PER_HOUR * (60 / TICKS_PER_HOUR);
        int16_t target = target_at(hour);
        if (drive_boiler(&boiler, wants_heat(target))) {
            const char *word = boiler.on ? "on" : "off";
            print("%02d:%02u heat %s, room %d target %d\n", hour, minute, word, room, target);
        }
        simulate_room(hour);
    }
    print("day over\n");
    print("starts %d, delays %d\n", starts, delays);
    print("duty %d percent\n", run_ticks * 100 / TICKS);
    print("room %d, from %d to %d\n", room, coldest, warmest);
    finished();
}
