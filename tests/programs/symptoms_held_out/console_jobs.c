/* hang on m3 rv32 at -Os: a job that posts itself again is run in the same pass, so the main loop never gets another turn. */
/* After https://github.com/esp8266/Arduino/pull/4048 */
#include "board.h"

#define SLOTS 8

typedef void (*job)(void);

static job jobs[SLOTS];
static unsigned posted, taken;
volatile uint8_t key_waiting, led;
uint32_t keys, blinks;

NOINLINE void finished(void) { for (;;) ; }

void on_tick(void)
{
    if (ticks % 4 == 0)
        key_waiting = 1;
}

NOINLINE void post(job work)
{
    if (posted - taken < SLOTS)
        jobs[posted++ % SLOTS] = work;
}

NOINLINE void run_jobs(void)
{
    while (taken != posted) /* GUILTY FIX: s/while \(taken != posted\)/for (unsigned end = posted; taken != end;)/ */
        jobs[taken++ % SLOTS]();
}

static void poll_console(void)
{
    if (key_waiting) {
        key_waiting = 0;
        keys++;
    }
    post(poll_console);
}

static void blink(void)
{
    led ^= 1;
    blinks++;
}

int main(void)
{
    timer_start();
    for (int turn = 0; turn < 20; turn++) {
        if (turn == 3)
            post(poll_console);
        post(blink);
        run_jobs();
        wait_ticks(1);
    }
    finished();
}
