/* Two threads, on the imitation of a kernel that KERNEL names. `scenario` says what they do. */
#include KERNEL

enum { HEALTHY, CROSSED, GREEDY, DEEP, FREED, STALE_BLOCK, PANIC, FORGOTTEN, RETAKEN, IN_HANDLER, PARKED, LONG_MESSAGE };

struct job { int number; void (*done)(void); };

volatile int scenario = SCENARIO, work, is_ready;
struct { int baud; mutex lock; } bus;
mutex screen;
semaphore never;
thread threads[2];
struct { long spare[128], sensor[WORDS], display[WORDS]; } stacks __attribute__((aligned(8)));

NOINLINE int nest(int depth)
{
    volatile char pad[192];
    for (int i = 0; i < sizeof pad; i++)
        pad[i] = depth;
    return depth ? nest(depth - 1) + pad[1] : 0; /* recursion */
}

NOINLINE void finish(void) { work++; }

NOINLINE void run_job(void)
{
    struct job *job = allocate(sizeof *job);
    volatile int *block = take_block();
    job->done = finish;
    if (scenario == FREED)
        release(job); /* early */
    volatile int *other = allocate(sizeof *job);
    other[0] = other[1] = 0x70707070;
    job->done();
    *block = 1;
    give_block((void *)block); /* given */
    if (scenario == STALE_BLOCK)
        *block = 2;
}

NOINLINE int sample(void)
{
    lock(&bus.lock);
    if (scenario == CROSSED)
        yield();
    lock(&screen); /* second */
    unlock(&screen);
    unlock(&bus.lock);
    return 0;
}

static inline __attribute__((always_inline)) void calibrate(void)
{
    lock(&bus.lock); /* kept */
    if (!bus.baud)
        return;
    unlock(&bus.lock);
}

NOINLINE void update(int is_refused)
{
    lock(&bus.lock); /* retaken */
    if (!is_refused)
        unlock(&bus.lock);
}

void on_tick(void)
{
#ifdef try_take
    try_take(&never, 0);
    try_take(&never, 5); /* with a time limit */
#else
    lock(&bus.lock); /* in handler */
    unlock(&bus.lock);
#endif
}

void sensor(void)
{
    for (; scenario == RETAKEN; work++) {
        update(!work);
        yield();
    }
    if (scenario == IN_HANDLER) {
        timer_start();
        wait_ticks(2);
    }
    if (scenario == FORGOTTEN)
        for (calibrate();; work++)
            yield();
    while (scenario == GREEDY && !is_ready) /* greedy */
        ;
    if (scenario == DEEP)
        work += nest(3);
    if (scenario == PANIC)
        panic(); /* panic */
#ifdef suspend
    if (scenario == PARKED)
        suspend();
    if (scenario == LONG_MESSAGE) {
        struct { long kind, value; } message;
        receive(&message.kind, 3); /* received */
        work += message.value;
        is_ready = 1; /* has message */
    }
#endif
    run_job();
    sample();
    wait(&never);
}

void display(void)
{
    lock(&screen);
    yield();
    lock(&bus.lock); /* crossed */
    is_ready = 1; /* ready */
    wait(&never);
}

int main(void)
{
    int is_alike = scenario == CROSSED || scenario == FORGOTTEN || scenario == RETAKEN;
    create(threads + 0, "sensor", sensor, 2, stacks.sensor);
    create(threads + 1, "display", display, is_alike ? 2 : 3, stacks.display);
    start();
}
