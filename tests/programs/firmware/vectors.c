/* Cortex-M. Mistakes in tables of vectors, in handlers written by hand, and in a loader. */
#include "board.h"

enum { EVEN, UNALIGNED, MISSPELT, NAKED, NESTED, STATUS, LINK, OLD_TABLE, LEFT_ON, SPINS };

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define VTOR REGISTER(0xE000ED08)
#define RAISE(irq) (REGISTER(0xE000E200) = 1 << irq)

extern char _estack[];
extern void *const vectors[];
void Default_Handler(void);
volatile int beats;

#if SCENARIO == 0
__asm__(".text; .global IRQ0_Handler; IRQ0_Handler: bx lr");
#elif SCENARIO == 2
void Irq0_Handler(void) { beats++; }
#elif SCENARIO == 3
__attribute__((naked)) void IRQ0_Handler(void)
{
    beats += 5; /* NAKED */
}
#elif SCENARIO == 9
void IRQ0_Handler(void)
{
    beats++;
    for (;;) /* SPINS */
        ;
}
#endif

NOINLINE void work(void)
{
    while (beats < 5)
        ;
    __builtin_trap();
}

uint32_t stack[64] __attribute__((aligned(8))), *frame = stack + 56;

NOINLINE uint32_t *choose(void) { return frame; }

__attribute__((naked)) void PendSV_Handler(void)
{
    __asm__(".if %c0; push {r0, lr}; .endif" ::"i"(SCENARIO != LINK));
    __asm__("bl choose"); /* LINK */
    __asm__(".if %c0; pop {r1, lr}; .endif" ::"i"(SCENARIO != LINK));
    __asm__("msr psp, r0; orr lr, #4; bx lr");
}

void on_tick(void)
{
    if (SCENARIO == NESTED || SCENARIO == STATUS || SCENARIO == LINK)
        REGISTER(0xE000ED04) = 1 << 28;
}

static void beat(void) { beats++; }
static void spin(void) { for (;;); }

void *const image[32] __attribute__((aligned(128))) = {
    _estack, work, [2 ... 31] = spin, [15] = SCENARIO == LEFT_ON ? spin : beat,
};
void *const *volatile slot = image;
struct { long padding; void *table[32]; } moved __attribute__((aligned(128)));

int main(void)
{
    frame[6] = (uint32_t)work & ~1;
    frame[7] = SCENARIO == STATUS ? 1 << 20 : 1 << 24; /* STATUS */
    REGISTER(0xE000ED20) = SCENARIO == NESTED ? 0xF0000000 : 0xF00000; /* NESTED */
    if (SCENARIO == UNALIGNED) {
        for (int n = 0; n < 32; n++)
            moved.table[n] = n == 16 ? beat : Default_Handler;
        VTOR = (uint32_t)moved.table; /* UNALIGNED */
    }
    if (SCENARIO <= NAKED || SCENARIO == SPINS) {
        REGISTER(0xE000E100) = 1; /* EVEN */ /* MISSPELT */
        RAISE(0);
        work();
    }
    REGISTER(0xE000E014) = 800;
    REGISTER(0xE000E010) = 7; /* LEFT_ON */
    if (SCENARIO == LEFT_ON)
        VTOR = (uint32_t)slot;
    if (SCENARIO >= OLD_TABLE)
        ((void (*)(void))slot[1])(); /* OLD_TABLE */
    for (;;)
        ;
}
