/* A co-operative scheduler with the symbols by which a debugger knows ThreadX. */
#include "common.h"

enum { READY = 0, SUSPENDED = 3, ON_SEMAPHORE = 6, ON_MUTEX = 13 };

typedef struct thread {
    long tx_thread_id, *tx_thread_stack_ptr, *tx_thread_stack_start, tx_thread_stack_size;
    const char *tx_thread_name;
    int tx_thread_priority, tx_thread_state;
    struct { long tx_timer_internal_remaining_ticks; } tx_thread_timer;
    void *tx_thread_suspend_control_block;
    struct thread *tx_thread_created_next, *tx_thread_created_previous;
} thread;
typedef struct { long id; thread *tx_mutex_owner; } mutex;
typedef struct { long id, count; } semaphore;
typedef struct { long id, tx_block_pool_block_size; } pool;

thread *_tx_thread_current_ptr, *_tx_thread_created_ptr;
mutex *_tx_mutex_created_ptr;
pool _tx_pool, *_tx_block_pool_created_ptr;
long _tx_thread_created_count, _tx_thread_system_state = 0xF0F0F0F0;

KEPT void _tx_thread_stack_error_handler(thread *overflowed) { for (;;); }

KEPT long *_tx_thread_choose(long *saved)
{
    thread *last = _tx_thread_current_ptr, *t = last ? last : _tx_thread_created_ptr, *best = NULL;
    if (last)
        last->tx_thread_stack_ptr = saved;
    _tx_thread_current_ptr = NULL;
    while (!best)
        for (int i = 0; i < _tx_thread_created_count; i++) {
            t = t->tx_thread_created_next;
            int is_ready = *(volatile int *)&t->tx_thread_state == READY;
            if (is_ready && (!best || t->tx_thread_priority < best->tx_thread_priority))
                best = t;
        }
    _tx_thread_current_ptr = best;
    return best->tx_thread_stack_ptr;
}

__attribute__((naked)) void PendSV_Handler(void)
{
    __asm__("mrs r0, psp; stmdb r0!, {r4-r11}; str lr, [r0, #-4]!; bl _tx_thread_choose;"
            "ldr lr, [r0], #4; ldmia r0!, {r4-r11}; msr psp, r0; bx lr");
}

KEPT void _tx_thread_system_suspend(int state, void *object)
{
    thread *self = _tx_thread_current_ptr;
    if (*self->tx_thread_stack_start != 0xEFEFEFEF)
        _tx_thread_stack_error_handler(self);
    self->tx_thread_suspend_control_block = object;
    self->tx_thread_timer.tx_timer_internal_remaining_ticks = -1;
    self->tx_thread_state = state;
    SWITCH();
}

KEPT void _tx_mutex_get(mutex *wanted)
{
    _tx_mutex_created_ptr = wanted;
    while (wanted->tx_mutex_owner)
        _tx_thread_system_suspend(ON_MUTEX, wanted);
    wanted->tx_mutex_owner = _tx_thread_current_ptr;
}

KEPT void _tx_mutex_put(mutex *given) { given->tx_mutex_owner = NULL; }
KEPT int _txe_semaphore_get(semaphore *wanted, long ticks) { return ticks ? 4 : 13; }
KEPT void _tx_queue_receive(volatile long *to, int words) { while (words--) *to++ = words; }
KEPT int _tx_byte_allocate(void *from, void **block, long size) { *block = cut(); return 0; }
KEPT int _tx_byte_release(void *block) { spare_block = block; return 0; }
KEPT int _tx_block_allocate(pool *from, void **block) { *block = cut(); return 0; }
KEPT int _tx_block_release(void *block) { return 0; }

static void create(thread *t, const char *name, void (*entry)(void), int priority, long *stack)
{
    long *saved = prime(stack, 0xEF, entry) - 9;
    thread *first = _tx_thread_created_ptr ? _tx_thread_created_ptr : t;
    *saved = 0xFFFFFFFD;
    *t = (thread){0x54485244, saved, stack, WORDS * sizeof *stack, name, priority};
    t->tx_thread_created_next = t->tx_thread_created_previous = first;
    first->tx_thread_created_next = first->tx_thread_created_previous = t; /* there are two */
    _tx_thread_created_ptr = t;
    _tx_thread_created_count++;
}

static void start(void)
{
    _tx_pool.tx_block_pool_block_size = 16;
    _tx_thread_system_state = 0;
    __asm__ volatile("msr psp, %0" ::"r"(first_stack + 32));
    SWITCH();
}

#define lock _tx_mutex_get
#define unlock _tx_mutex_put
#define yield() _tx_thread_system_suspend(READY, NULL)
#define wait(object) for (;;) _tx_thread_system_suspend(ON_SEMAPHORE, object)
#define allocate(size) ({ void *made; _tx_byte_allocate(NULL, &made, size); made; })
#define release _tx_byte_release
#define take_block() ({ void *made; _tx_block_allocate(&_tx_pool, &made); made; })
#define give_block _tx_block_release
#define panic()
#define receive _tx_queue_receive
#define try_take _txe_semaphore_get
#define suspend() _tx_thread_system_suspend(SUSPENDED, NULL)
