/* A scheduler that the debugger does not know. It is correct, unless RACE is defined. */
#include "board.h"

#define ICSR (*(volatile uint32_t *)0xE000ED04)
#define KEPT __attribute__((noipa))
enum { PEND_SWITCH = 1 << 28, PEND_TICK = 1 << 26, WORDS = 128, ROUNDS = 3000 };

struct link { struct link *next; };
struct task { char name[8]; long *sp; struct link link; int turns; };

static struct task tasks[2] = {{"first"}, {"second"}}, *current = tasks;
static long stacks[2][WORDS] __attribute__((aligned(8)));
static struct link *ready;
volatile int count, done;

KEPT void finished(void) { for (;;); }

KEPT long lock(void)
{
    long was;
    __asm__ volatile("mrs %0, primask; cpsid i" : "=r"(was)::"memory");
    return was;
}

KEPT void unlock(long was) { __asm__ volatile("msr primask, %0" ::"r"(was) : "memory"); }
KEPT void put(struct task *task) { task->link.next = ready, ready = &task->link; }
KEPT struct task *task_of(struct link *link) { return (void *)link - offsetof(struct task, link); }

KEPT long *choose(long *sp)
{
    struct task *next = task_of(ready);
    ready = ready->next;
    current->sp = sp;
    put(current);
    if (!next->turns++)
        ICSR = PEND_TICK; /* it comes before the new task's first instruction */
    return (current = next)->sp;
}

__attribute__((naked)) void PendSV_Handler(void)
{
    __asm__("mrs r0, psp; stmdb r0!, {r4-r11}; push {r0, lr}; bl choose; pop {r1, lr};"
            "ldmia r0!, {r4-r11}; msr psp, r0; bx lr");
}

void on_tick(void)
{
    if (ticks % 2)
        ICSR = PEND_SWITCH;
}

KEPT void pause(void)
{
    long outer = lock();
    unlock(lock());
    unlock(outer);
}

KEPT void work(void)
{
    for (volatile int round = 0; round < ROUNDS; round++) {
        pause();
#ifdef RACE
        int seen = count;
        for (volatile int wait = 0; wait < round % 5; wait++)
            ;
        count = seen + 1; /* race */
#else
        long was = lock();
        count++;
        unlock(was);
#endif
    }
    __atomic_add_fetch(&done, 1, __ATOMIC_SEQ_CST);
    while (done < 2)
        ;
    finished();
}

__attribute__((naked)) void start(long *top)
{
    __asm__("msr psp, r0; movs r0, #2; msr control, r0; isb; bl timer_start; bl work");
}

int main(void)
{
    long *frame = stacks[1] + WORDS - 8;
    frame[6] = (long)work & ~1, frame[7] = 1 << 24;
    tasks[1].sp = frame - 8;
    put(tasks + 1);
    start(stacks[0] + WORDS);
}
