/* A co-operative scheduler with the symbols by which a debugger knows Zephyr.
   BARE leaves out what is optional there: names, the list of threads and the bounds of stacks. */
#include "../../common.h"

enum { DUMMY = 1, PENDING = 2, QUEUED = 128, SENTINEL = 0xF0F0F0F0 };

typedef struct { void *head, *tail; } waiters;
typedef struct thread {
    struct { long v1, v2, v3, v4, v5, v6, v7, v8, *psp; } callee_saved;
    struct {
        waiters *pended_on;
        unsigned char thread_state;
        union { struct { signed char prio, locked; }; short preempt; };
        struct { struct { void *next; } node; } timeout;
    } base;
    waiters join_queue;
#ifndef BARE
    struct thread *next_thread;
    char name[12];
    struct { long *start, size; } stack_info;
#endif
} thread;
typedef struct { waiters wait_q; thread *owner; int lock_count; } mutex;
typedef struct { waiters wait_q; int count, limit; } semaphore;

struct {
    struct { long nested; thread *current; } cpus[1];
#ifndef BARE
    thread *threads;
#endif
} _kernel;
thread z_main_thread = {.base.thread_state = DUMMY}, z_idle_threads[1], *z_created[3];
struct { waiters wait_q; struct { long block_size; } info; } _k_mem_slab_list_start = {.info = {16}};
waiters timeout_list = {&timeout_list, &timeout_list};
static long z_idle_stack[WORDS] __attribute__((aligned(8))), z_count, z_turn;

KEPT void z_fatal_error(int reason) { for (;;); }
__attribute__((naked)) void SVC_Handler(void) { __asm__("push {r0, lr}; bl z_fatal_error"); }
#define FATAL(reason) __asm__ volatile("mov r0, %0; svc 2" ::"i"(reason) : "r0", "memory")

KEPT thread *z_choose(void)
{
    thread *best = z_idle_threads;
    z_turn = !z_turn;
    for (int i = 0; i < 2; i++) {
        thread *t = z_created[i ^ !z_turn];
        if (t->base.thread_state == QUEUED && t->base.prio < best->base.prio)
            best = t;
    }
    return _kernel.cpus[0].current = best;
}

__attribute__((naked)) void PendSV_Handler(void)
{
    __asm__("ldr r0, =_kernel; ldr r0, [r0, #4]; mrs r12, psp; stmia r0, {r4-r12};"
            "push {r0, lr}; bl z_choose; pop {r1, lr}; ldmia r0, {r4-r12}; msr psp, r12;"
            "orr lr, #4; bx lr");
}

#ifndef BARE
KEPT void z_check_stack_sentinel(void)
{
    if (*_kernel.cpus[0].current->stack_info.start != SENTINEL)
        FATAL(2);
}
#endif

KEPT void z_pend(waiters *queue)
{
#ifndef BARE
    z_check_stack_sentinel();
#endif
    _kernel.cpus[0].current->base.pended_on = queue;
    _kernel.cpus[0].current->base.thread_state = queue ? PENDING : QUEUED;
    SWITCH();
}

KEPT void z_impl_k_mutex_lock(mutex *wanted)
{
    while (wanted->owner && wanted->owner != _kernel.cpus[0].current)
        z_pend(&wanted->wait_q);
    wanted->lock_count++;
    wanted->owner = _kernel.cpus[0].current;
}

KEPT void z_impl_k_mutex_unlock(mutex *given) { if (!--given->lock_count) given->owner = NULL; }
KEPT void *k_malloc(long size) { return cut(); }
KEPT void k_free(void *block) { spare_block = block; }
KEPT int k_mem_slab_alloc(void *slab, void **block) { *block = cut(); return 0; }
KEPT void k_mem_slab_free(void *slab, void *block) {}
KEPT void idle(void) { for (;;) z_count++; }

#include "../include/calls.h"

static void create(thread *t, const char *name, void (*entry)(void), int priority, long *stack)
{
    t->callee_saved.psp = prime(stack, 0xAA, entry);
    t->base.thread_state = QUEUED, t->base.prio = priority;
    z_created[z_count++] = t;
#ifndef BARE
    *stack = SENTINEL;
    strcpy(t->name, name);
    t->stack_info.start = stack, t->stack_info.size = WORDS * sizeof *stack;
    t->next_thread = _kernel.threads, _kernel.threads = t;
#endif
}

KEPT void z_cstart(void)
{
    create(z_idle_threads, "idle", idle, 15, z_idle_stack);
    _kernel.cpus[0].current = &z_main_thread;
    __asm__ volatile("msr psp, %0" ::"r"(first_stack + 32));
    SWITCH();
}

#define start z_cstart
#define unlock z_impl_k_mutex_unlock
#define yield() z_pend(NULL)
#define wait(object) for (;;) z_pend(&(object)->wait_q)
#define allocate k_malloc
#define release k_free
#define take_block() ({ void *made; k_mem_slab_alloc(&_k_mem_slab_list_start, &made); made; })
#define give_block(block) k_mem_slab_free(&_k_mem_slab_list_start, block)
#define panic() FATAL(4)
