/* A fixed-point PID regulator with clamping, heating a simulated oven. */
#include "console.h"

#define ONE 256
#define AMBIENT 200
#define FULL_POWER 1000
#define AT_TOP 0x01
#define AT_BOTTOM 0x02

struct pid {
    int16_t kp, ki, kd, previous;
    int32_t integral;
    uint8_t flags;
};

struct oven {
    int16_t element, temperature;
    uint8_t loss;
};

static struct pid pid = { .kp = 900, .ki = 110, .kd = 500, .previous = AMBIENT };
static struct oven oven = { .temperature = AMBIENT, .loss = 16 };
static int16_t target = 800;
static uint8_t steady;
int energy, hottest, saturated_steps, total_error, times_settled;

static int clamp(int value, int low, int high)
{
    if (value < low)
        return low;
    if (value > high)
        return high;
    return value;
}

int regulate(struct pid *p, int wanted, int measured)
{
    int error = wanted - measured;
    int change = measured - p->previous;
    int output = (p->kp * error + p->integral - p->kd * change) / ONE;
    p->previous = measured;
    p->flags = 0;
    if (output > FULL_POWER)
        p->flags |= AT_TOP;
    if (output < 0)
        p->flags |= AT_BOTTOM;
    if (p->flags == 0)
        p->integral = clamp(p->integral + p->ki * error, 0, FULL_POWER * ONE);
    return clamp(output, 0, FULL_POWER);
}

void simulate(struct oven *o, int power)
{
    int lost = (o->temperature - AMBIENT) * o->loss / ONE;
    o->element += (power - o->element) / 2;
    o->temperature += o->element / 10 - lost;
}

static void apply_schedule(int step)
{
    switch (step) {
    case 30:
        oven.loss = 22;
        print("door opened\n");
        break;
    case 50:
        oven.loss = 16;
        target = 500;
        print("door closed, new target %d\n", target);
        break;
    }
}

static void watch(int step, int temperature)
{
    int distance = temperature > target ? temperature - target : target - temperature;
    total_error += distance;
    if (temperature > hottest)
        hottest = temperature;
    if (distance > 12) {
        steady = 0;
    } else if (++steady == 4) {
        times_settled++;
        print("settled at step %d on %d\n", step, temperature);
    }
}

int main(void)
{
    for (int step = 0; step < 90; step++) {
        apply_schedule(step);
        int power = regulate(&pid, target, oven.temperature);
        if (pid.flags & (AT_TOP | AT_BOTTOM))
            saturated_steps++;
        simulate(&oven, power);
        energy += power;
        watch(step, oven.temperature);
        if (step % 9 == 0)
            print("step %d: temperature %d, power %d\n", step, oven.temperature, power);
    }
    print("energy %d, hottest %d, total error %d\n", energy, hottest, total_error);
    print("saturated %d steps, settled %d times\n", saturated_steps, times_settled);
    finished();
}
