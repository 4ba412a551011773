/* A stepper motor axis with a trapezoidal ramp, position limits and a command queue. */
#include "console.h"

#define LOW_LIMIT (-40)
#define HIGH_LIMIT 150
#define ACCELERATION 2
#define QUEUE_SIZE 3

enum kind { MOVE_TO, MOVE_BY, SET_SPEED };

struct command {
    uint8_t kind;
    int16_t value;
};

static const struct command script[] = {
    {MOVE_TO, 100}, {MOVE_BY, -25}, {SET_SPEED, 14}, {MOVE_BY, 120},
    {MOVE_TO, -90}, {SET_SPEED, 6}, {MOVE_BY, 47}, {MOVE_TO, 3},
};
static const uint8_t phases[4] = {0x3, 0x6, 0xc, 0x9};
static struct command queue[QUEUE_SIZE];
static uint8_t first, queued;
static struct {
    int16_t target, speed, top_speed;
} axis = {0, 0, 10};

int16_t position, peak_speed;
uint16_t steps, moves, limit_hits;
uint8_t coils;

static bool enqueue(const struct command *command)
{
    if (queued == QUEUE_SIZE)
        return false;
    queue[(first + queued) % QUEUE_SIZE] = *command;
    queued++;
    return true;
}

static void set_target(int target)
{
    if (target < LOW_LIMIT || target > HIGH_LIMIT) {
        limit_hits++;
        print("target %d is out of range\n", target);
        target = target < LOW_LIMIT ? LOW_LIMIT : HIGH_LIMIT;
    }
    axis.target = target;
}

void next_command(void)
{
    struct command command = queue[first];
    first = (first + 1) % QUEUE_SIZE;
    queued--;
    switch (command.kind) {
    case MOVE_TO:
        set_target(command.value);
        break;
    case MOVE_BY:
        set_target(position + command.value);
        break;
    case SET_SPEED:
        axis.top_speed = command.value;
        print("top speed %d\n", axis.top_speed);
        break;
    }
}

static int stopping_distance(int speed)
{
    int distance = 0;
    for (; speed > 0; speed -= ACCELERATION)
        distance += speed;
    return distance;
}

void advance(int turn)
{
    int direction = axis.target > position ? 1 : -1;
    int remaining = (axis.target - position) * direction;
    int speed = axis.speed + ACCELERATION;
    if (speed > axis.top_speed)
        speed = axis.top_speed;
    while (speed > 1 && stopping_distance(speed) > remaining)
        speed--;
    axis.speed = speed;
    if (speed > peak_speed)
        peak_speed = speed;
    for (int i = 0; i < speed; i++) {
        position += direction;
        coils = phases[(uint16_t)position & 3];
        steps++;
    }
    if (position == axis.target) {
        axis.speed = 0;
        moves++;
        print("turn %d: reached %d, coils %x\n", turn, position, coils);
    }
}

int main(void)
{
    unsigned sent = 0;
    for (int turn = 0; turn < 90; turn++) {
        if (sent < sizeof script / sizeof script[0] && enqueue(&script[sent]))
            sent++;
        if (position != axis.target)
            advance(turn);
        else if (queued > 0)
            next_command();
    }
    if (queued == 0 && position == axis.target)
        print("axis idle\n");
    print("moves %d, steps %d, limit hits %d\n", moves, steps, limit_hits);
    print("position %d, peak speed %d\n", position, peak_speed);
    finished();
}
