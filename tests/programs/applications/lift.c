/* A lift's controller, with requests in a bit mask and a door that times out. */
#include "console.h"

#define DOOR_TICKS 3
#define FLOOR_TICKS 2

enum state { IDLE, MOVING, OPEN, CLOSING };

struct lift {
    enum state state;
    uint8_t floor, requests, timer;
    int8_t direction;
};

struct call {
    uint8_t tick, floor;
};

static const struct call calls[] = {
    { 1, 3 }, { 3, 5 }, { 8, 1 }, { 12, 5 }, { 24, 2 }, { 27, 7 }, { 66, 7 }, { 73, 4 },
};
static struct lift car = { .direction = 1 };
static uint8_t called_at[8];
int floors_travelled, stops, reversals, reopenings, longest_wait, idle_ticks;

void request(struct lift *l, int floor, int tick)
{
    if (l->requests & (1 << floor))
        return;
    l->requests |= 1 << floor;
    called_at[floor] = tick;
}

static bool wanted_ahead(const struct lift *l)
{
    uint8_t below = (1 << l->floor) - 1;
    if (l->direction > 0)
        return l->requests >> (l->floor + 1);
    return l->requests & below;
}

static void serve(struct lift *l, int tick)
{
    int wait = tick - called_at[l->floor];
    if (wait > longest_wait)
        longest_wait = wait;
    l->requests &= ~(1 << l->floor);
    l->state = OPEN;
    l->timer = DOOR_TICKS;
    stops++;
    print("tick %d: open at floor %d, waited %d\n", tick, l->floor, wait);
}

static void depart(struct lift *l)
{
    if (!wanted_ahead(l)) {
        l->direction = -l->direction;
        reversals++;
        print("turning %s at floor %d\n", l->direction > 0 ? "up" : "down", l->floor);
    }
    l->state = MOVING;
    l->timer = FLOOR_TICKS;
}

void step(struct lift *l, int tick, bool blocked)
{
    switch (l->state) {
    case IDLE:
        if (l->requests & (1 << l->floor))
            serve(l, tick);
        else if (l->requests)
            depart(l);
        else
            idle_ticks++;
        break;
    case MOVING:
        if (--l->timer > 0)
            break;
        l->floor += l->direction;
        l->timer = FLOOR_TICKS;
        floors_travelled++;
        if (l->requests & (1 << l->floor))
            serve(l, tick);
        break;
    case OPEN:
        if (--l->timer == 0)
            l->state = CLOSING;
        break;
    case CLOSING:
        if (blocked) {
            l->state = OPEN;
            l->timer = DOOR_TICKS;
            reopenings++;
            print("door blocked\n");
        } else {
            l->state = IDLE;
        }
        break;
    }
}

int main(void)
{
    unsigned next = 0;
    for (int tick = 0; tick < 96; tick++) {
        if (next < sizeof calls / sizeof calls[0] && calls[next].tick == tick)
            request(&car, calls[next++].floor, tick);
        step(&car, tick, tick >= 18 && tick <= 21);
    }
    print("floors %d, stops %d, reversals %d\n", floors_travelled, stops, reversals);
    print("reopened %d, longest wait %d, idle %d\n", reopenings, longest_wait, idle_ticks);
    print("parked at floor %d, requests 0x%02x\n", car.floor, car.requests);
    finished();
}
