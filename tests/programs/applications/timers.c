/* Software timers on a wrapping tick, whose callbacks post events to a queue. */
#include "console.h"

#define QUEUE_SIZE 4
#define ACTIVE 0x01
#define PERIODIC 0x02

enum name { BLINK, SAMPLE, TIMEOUT, REPORT, TIMERS };

struct timer {
    uint16_t due, period;
    uint8_t flags;
    void (*callback)(uint8_t name);
};

struct event {
    uint8_t name;
    uint16_t time;
};

static struct timer timers[TIMERS];
static struct event queue[QUEUE_SIZE];
static uint8_t head, tail;
static uint16_t now = 65510;

uint8_t led;
uint16_t blinks, handled, dropped, sample_sum, worst_wait;

static void post(uint8_t name)
{
    if ((uint8_t)(head - tail) == QUEUE_SIZE) {
        dropped++;
        print("queue full, lost event %d at %d\n", name, now);
        return;
    }
    queue[head % QUEUE_SIZE] = (struct event){name, now};
    head++;
}

static void blink(uint8_t name)
{
    led ^= 1u << name;
    blinks++;
}

void start_timer(enum name name, uint16_t period, uint8_t flags, void (*callback)(uint8_t))
{
    struct timer *timer = &timers[name];
    timer->due = now + period;
    timer->period = period;
    timer->flags = flags | ACTIVE;
    timer->callback = callback;
}

void run_timers(void)
{
    for (uint8_t i = 0; i < TIMERS; i++) {
        struct timer *timer = &timers[i];
        uint16_t late = now - timer->due;
        if (!(timer->flags & ACTIVE) || late >= 0x8000)
            continue;
        if (timer->flags & PERIODIC)
            timer->due += timer->period;
        else
            timer->flags &= ~ACTIVE;
        timer->callback(i);
    }
}

static void handle(const struct event *event)
{
    uint16_t wait = now - event->time;
    if (wait > worst_wait)
        worst_wait = wait;
    handled++;
    switch (event->name) {
    case SAMPLE:
        sample_sum += event->time & 0x3f;
        break;
    case TIMEOUT:
        timers[BLINK].flags &= ~ACTIVE;
        print("link timed out at %d\n", event->time);
        break;
    case REPORT:
        print("report at %d: sum %d, blinks %d\n", event->time, sample_sum, blinks);
        break;
    }
}

int main(void)
{
    start_timer(BLINK, 3, PERIODIC, blink);
    start_timer(SAMPLE, 4, PERIODIC, post);
    start_timer(TIMEOUT, 20, 0, post);
    start_timer(REPORT, 13, PERIODIC, post);
    for (int turn = 1; turn <= 80; turn++) {
        now++;
        run_timers();
        if (turn == 15 || turn == 32) {
            start_timer(TIMEOUT, 20, 0, post);
            print("keep-alive, deadline %d\n", timers[TIMEOUT].due);
        }
        bool busy = turn >= 24 && turn < 42;
        while (!busy && tail != head) {
            handle(&queue[tail % QUEUE_SIZE]);
            tail++;
        }
    }
    print("timers stopped\n");
    print("handled %d, dropped %d, worst wait %d\n", handled, dropped, worst_wait);
    print("blinks %d, led %d, sum %d\n", blinks, led, sample_sum);
    finished();
}
