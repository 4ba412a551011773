/* Goes wrong in the way that `scenario` says, which a test sets at `main`. */
#include "io.h"
#include <assert.h>

enum {
    HEALTHY, LOAD, STORE, FETCH, UNDEFINED, BREAKPOINT, UNALIGNED, CODE, ASSERT, INTERRUPT, MASKED,
    RESET, LOCKUP, TASK, STATE, DIVIDE, COPROCESSOR, RETURN, PROTECTED, OVERFLOW, VECTOR, MOVED,
    HANDLED, FINISH, PAGE_LOAD, PAGE_STORE, HOT, BAD_HANDLER, EXIT, NO_VECTOR,
};

#ifdef __riscv
#define NOWHERE 0x1A000000
#define THUMB 0
#define CSR_WRITE(name, value) __asm__ volatile("csrw " #name ", %0" ::"r"((uintptr_t)(value)))
#else
#define NOWHERE 0xD0000000
#define THUMB 1
#endif

volatile uint32_t scenario, zero, sink;
volatile uintptr_t end_of_ram;
uint64_t task_stack[128] __attribute__((aligned(256)));
uintptr_t table[1024] __attribute__((aligned(4096)));

void __assert_func(const char *file, int line, const char *function, const char *text)
{
    for (;;)
        ;
}

NOINLINE void _exit(int status)
{
    for (;;)
        __asm__ volatile("" ::"r"(status));
}

NOINLINE uint32_t load(volatile uint32_t *pointer)
{
    return *pointer; /* LOAD */
}

NOINLINE void store(volatile uint32_t *pointer)
{
    *pointer = 1; /* STORE */
}

NOINLINE uint32_t recurse(uint32_t depth)
{ /* OVERFLOW */
    return recurse(depth + 1) + sink;
}

NOINLINE void task(void)
{
#ifdef __ARM_FP
    __asm__ volatile("vmov s3, %0" ::"r"(0x40490FDB) : "s3");
#endif
    sink = scenario == OVERFLOW ? recurse(0) : load((void *)NOWHERE); /* TASK */
}

#ifdef __riscv
void on_exception(long cause)
{
    if (scenario == HANDLED) {
        __asm__ volatile("csrr t0, mepc; addi t0, t0, 4; csrw mepc, t0" ::: "t0");
        return;
    }
    say("trapped");
#ifdef BOARD_virt
    REG(0x100000) = 0x3333 | 9 << 16;
#endif
    for (;;)
        ;
}

__attribute__((aligned(4))) void default_handler(void)
{
    for (;;)
        ;
}

__attribute__((naked, aligned(4))) void moved_handler(void) { __asm__("call default_handler"); }

NOINLINE void provoke_architecture(void)
{
    switch (scenario) {
    case UNDEFINED: case HANDLED: __asm__ volatile(".option push; .option norvc; unimp; .option pop"); break; /* UNDEFINED riscv */
    case BREAKPOINT: __asm__ volatile("ebreak"); break; /* BREAKPOINT riscv */
    case UNALIGNED: __asm__ volatile("lr.w t0, (%0)" ::"r"((char *)table + 1) : "t0"); break; /* UNALIGNED riscv */
    case INTERRUPT: CSR_WRITE(mtvec, default_handler); wait_ticks(9); break;
    case RESET: REG(0x100000) = 0x7777; break;
    case FINISH: REG(0x100000) = 1; REG(0x100000) = 0x3333 | 7 << 16; break;
    case LOCKUP: interrupts_off(); CSR_WRITE(mtvec, 0); task(); break;
    case MOVED: interrupts_off(); CSR_WRITE(mtvec, moved_handler); task(); break;
    case NO_VECTOR: CSR_WRITE(mtvec, 0); wait_ticks(9); break;
    case PAGE_LOAD: case PAGE_STORE:
        /* Loads and stores go through an empty page table, as the supervisor's would. */
        interrupts_off();
        CSR_WRITE(pmpaddr0, -1);
        CSR_WRITE(pmpcfg0, 0x1F);
        CSR_WRITE(satp, (uintptr_t)table >> 12 | (uintptr_t)1 << (__riscv_xlen - 1));
        if (scenario == PAGE_LOAD)
            __asm__ volatile("csrw mstatus, %0; lw t0, 64(zero)" ::"r"(0x20800) : "t0"); /* PAGE_LOAD riscv */
        else
            __asm__ volatile("csrw mstatus, %0; sw t0, 64(zero)" ::"r"(0x20800)); /* PAGE_STORE riscv */
    }
    sink++;
}
#else
extern void *const vectors[48];
extern char _estack[];

void moved_handler(void)
{
    for (;;)
        __asm__ volatile("nop; nop; nop; nop; nop");
}

void faulting_handler(void)
{
    sink = load((void *)NOWHERE);
}

__attribute__((naked)) void skipping_handler(void)
{
    __asm__(".syntax unified; ldr r0, [sp, #24]; adds r0, #2; str r0, [sp, #24]; bx lr");
}

__attribute__((naked)) void SVC_Handler(void)
{
    __asm__("ldr r0, =0xFFFFFFF5; bx r0; .ltorg");
}

static void move_vectors(volatile uintptr_t *to, void (*hard_fault)(void))
{
    for (int i = 0; i < 32; i++)
        to[i] = (uintptr_t)vectors[i];
    REG(0xE000ED08) = (uintptr_t)to;
    to[3] = (uintptr_t)hard_fault;
}

static void protect(void *start)
{
    REG(0xE000ED9C) = (uintptr_t)start | 16;
    REG(0xE000EDA0) = 7 << 1 | 1;
    REG(0xE000ED94) = 5;
}

NOINLINE void run_task(void)
{
#if __ARM_ARCH >= 8
    __asm__ volatile("msr psplim, %0" ::"r"(task_stack));
#endif
    __asm__ volatile("msr psp, %0; msr control, %1; isb; bl task" ::"r"(task_stack + 128), "r"(2) : "lr");
}

NOINLINE void provoke_architecture(void)
{
    switch (scenario) {
    case HANDLED: move_vectors(table, skipping_handler); /* and on */
    case UNDEFINED: __asm__ volatile("udf 0"); break; /* UNDEFINED arm */
    case BREAKPOINT: __asm__ volatile("bkpt 1"); break; /* BREAKPOINT arm */
    case UNALIGNED: __asm__ volatile("ldm %0!, {r1}" ::"l"((char *)table + 1) : "r1"); break; /* UNALIGNED arm */
    case INTERRUPT: REG(0xE000E100) = 1 << 5; REG(0xE000E200) = 1 << 5; wait_ticks(9); break;
    case RESET: REG(0xE000ED0C) = 0x05FA0004; wait_ticks(9); break;
    case STATE: ((void (*)(void))((uintptr_t)task - 1 + zero))(); break;
    case RETURN: __asm__ volatile("svc 0"); break;
    case TASK: run_task(); break;
    case MOVED: move_vectors(table, moved_handler); task(); break;
    case BAD_HANDLER: move_vectors(table, faulting_handler); __asm__ volatile("udf 0"); break; /* BAD_HANDLER arm */
#if __ARM_ARCH >= 7
    case LOCKUP: load(&zero); __asm__ volatile("cpsid f"); task(); break;
    case DIVIDE: REG(0xE000ED14) |= 16; sink = sink / zero; break; /* DIVIDE arm */
    case COPROCESSOR: __asm__ volatile("mrc p7, 0, r0, c0, c0, 0" ::: "r0"); break; /* COPROCESSOR arm */
    case PROTECTED: protect(table); load((void *)table); break;
    case OVERFLOW: if (__ARM_ARCH < 8) protect(task_stack); run_task(); break;
    case VECTOR: /* the table's second half lies past the end of netduinoplus2's RAM */
        move_vectors((void *)(end_of_ram - 0x80), moved_handler);
        REG(0xE000E100) = 1 << 20;
        REG(0xE000E200) = 1 << 20;
        wait_ticks(9);
#endif
    }
    sink++;
}
#endif

NOINLINE void provoke(void)
{
    switch (scenario) {
    case LOAD: task(); break;
    case STORE: store((void *)NOWHERE); break;
    case FETCH: ((void (*)(void))(NOWHERE + zero + THUMB))(); break; /* FETCH */
    case CODE: store((void *)(((uintptr_t)task + 3) & ~3)); break;
    case ASSERT: assert(zero == 1); break; /* ASSERT */
    case EXIT: _exit(5);
    case MASKED: interrupts_off(); wait_ticks(1); break;
    case HOT: for (int i = 0;; i++) sink = load(i < 50 ? &zero : (void *)NOWHERE);
    default: provoke_architecture();
    }
    sink++;
}

NOINLINE void survived(void)
{
    for (;;)
        sink++;
}

int main(void)
{
    uart_start();
    timer_start();
    wait_ticks(2);
    say("go\n");
    provoke(); /* PROVOKE */
    survived();
}
