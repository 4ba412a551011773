/* RISC-V on `virt`. Mistakes in a first trap handler and its set-up. With FIXED, each ends well. */
#include "board.h"

enum { PRIORITY, THRESHOLD, ENABLE, CLAIM, PLAIN_RETURN, SHORT_TRAP, LINK, PRIVILEGE, NO_PMP, SCRATCH, POLL,
       PAGING };

#define BUG(name) (SCENARIO == name && !FIXED)
#define REGISTER(address) (*(volatile uint32_t *)(address))
#define READ(csr) ({ unsigned long value; __asm__ volatile("csrr %0, " #csr : "=r"(value)); value; })
#define WRITE(csr, value) __asm__ volatile("csrw " #csr ", %0" ::"r"(value) : "memory")
#define UART(offset) (*(volatile uint8_t *)(0x10000000 + offset))

enum { PLIC = 0xC000000, UART_SOURCE = 10, MTIME = 0x200BFF8, MTIMECMP = 0x2004000 };

volatile int unsent, saved;

NOINLINE __attribute__((aligned(4))) void finished(void) { for (;;); }

#if !WITHOUT_ATTRIBUTE
__attribute__((interrupt))
#endif
__attribute__((aligned(4))) void serve(void)
{
    if (READ(mcause) == 3)
        return (void)({ WRITE(mepc, READ(mepc) + (BUG(SHORT_TRAP) ? 4 : 2)); }); /* SHORT_TRAP */
    uint32_t source = REGISTER(PLIC + 0x200004); /* CLAIM */
    if (--unsent)
        UART(0) = '.';
    else
        UART(1) = 0;
    if (!BUG(CLAIM))
        REGISTER(PLIC + 0x200004) = source;
} /* PLAIN_RETURN */

NOINLINE void send(void)
{
    unsent = 4;
    UART(1) = 2;
    while (unsent)
        ;
}

void leaf(void) {}
__asm__(".text; .option push; .option rvc; .type pause, @function; pause: c.ebreak; c.jr ra;"
        ".size pause, . - pause; unimp; unimp; .option pop");

__attribute__((naked)) void twice(void)
{
    __asm__("mv t1, ra");
    __asm__("call leaf"); /* LINK */
    __asm__("slli a0, a0, 1; .if %0; mv ra, t1; .endif; ret" ::"i"(FIXED));
}

void supervise(void)
{
    if (SCENARIO == PAGING) {
        static uint32_t table[1024] __attribute__((aligned(4096)));
        table[0x200] = 0x80000000 >> 2 | 0xCF;
        WRITE(stvec, finished);
        WRITE(satp, 1u << 31 | (uintptr_t)table >> (FIXED ? 12 : 10)); /* PAGING */
        __asm__ volatile("sfence.vma");
    }
    saved = BUG(PRIVILEGE) ? READ(mhartid) : READ(sscratch); /* PRIVILEGE */
    finished();
}

int main(void)
{
    void pause(void);
    WRITE(mtvec, serve);
    REGISTER(PLIC + 4 * UART_SOURCE) = BUG(PRIORITY) ? 0 : 1; /* PRIORITY */
    REGISTER(PLIC + 0x2000) = BUG(ENABLE) ? UART_SOURCE : 1 << UART_SOURCE; /* ENABLE */
    REGISTER(PLIC + 0x200000) = BUG(THRESHOLD); /* THRESHOLD */
    WRITE(mie, 1 << 11);
    interrupts_on();
    if (SCENARIO <= PLAIN_RETURN) {
        send();
        send();
    }
    if (SCENARIO == SHORT_TRAP)
        pause();
    if (SCENARIO == LINK)
        twice();
    if (SCENARIO == SCRATCH) {
        if (FIXED)
            WRITE(mscratch, &saved);
        *(volatile int *)READ(mscratch) = 1; /* SCRATCH */
    }
    if (SCENARIO == POLL) {
        REGISTER(MTIMECMP) = REGISTER(MTIME) + 2000000000;
        while (!(READ(mip) & 1 << 7))
            ;
    }
    if (SCENARIO == PRIVILEGE || SCENARIO == NO_PMP || SCENARIO == PAGING) {
        if (!BUG(NO_PMP)) {
            WRITE(pmpaddr0, -1);
            WRITE(pmpcfg0, 0x1F);
        }
        WRITE(medeleg, SCENARIO == PAGING ? 0xFFFF : 0);
        WRITE(mstatus, 1 << 11);
        WRITE(mepc, supervise);
        __asm__ volatile("mret");
    }
    finished();
}
