/* hang on m3 at -Og: a task is unlinked on completion and again on cancellation, and the list later closes on itself. */
/* After https://github.com/thesofproject/sof/pull/292 */
#include "board.h"

struct task { struct task *next, *prev; uint8_t queued; uint32_t deadline, runs; };

static struct task ready = {&ready, &ready, 0, 0, 0};
static struct task capture, playback, mixer;
uint32_t periods;

NOINLINE void finished(void) { for (;;) ; }

static void unlink_task(struct task *task)
{
    task->prev->next = task->next;
    task->next->prev = task->prev;
    task->queued = 0;
}

NOINLINE void schedule(struct task *task, uint32_t deadline)
{
    struct task *last = ready.prev;
    task->deadline = deadline;
    task->queued = 1;
    task->next = &ready;
    task->prev = last;
    last->next = task;
    ready.prev = task;
}

NOINLINE void cancel(struct task *task)
{
    unlink_task(task); /* GUILTY FIX: s/unlink_task/if (task->queued) unlink_task/ */
}

NOINLINE struct task *most_urgent(void)
{
    struct task *best = NULL;
    for (struct task *task = ready.next; task != &ready; task = task->next)
        if (!best || task->deadline < best->deadline)
            best = task;
    return best;
}

static void run_period(void)
{
    struct task *task;
    while ((task = most_urgent())) {
        task->runs++;
        unlink_task(task);
    }
    periods++;
}

int main(void)
{
    for (uint32_t now = 0; now < 40; now += 10) {
        schedule(&playback, now + 6);
        schedule(&capture, now + 2);
        schedule(&mixer, now + 4);
        run_period();
    }
    schedule(&mixer, 44);
    schedule(&playback, 46);
    cancel(&capture);
    run_period();
    finished();
}
