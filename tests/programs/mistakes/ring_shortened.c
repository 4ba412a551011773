/* hang on m3 rv32: a list is made a ring, and a sound removal shortens the ring. */
#include "board.h"

NOINLINE void finished(void) { for (;;) ; }

struct job { struct job *next; } log_job, scan_job, *queued;
volatile uint32_t pending;

NOINLINE void enqueue(struct job *job)
{
    job->next = queued; /* GUILTY */
    queued = job;
}

NOINLINE void withdraw(struct job *job)
{
    struct job **link = &queued;
    while (*link != job)
        link = &(*link)->next;
    *link = job->next;
}

int main(void)
{
    enqueue(&log_job);
    enqueue(&scan_job);
    enqueue(&log_job); /* FIX: s/enqueue.*;// */
    withdraw(&scan_job);
    uint32_t count = 0;
    for (struct job *job = queued; job; job = job->next)
        count++;
    pending = count;
    finished();
}
