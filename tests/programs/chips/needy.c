/* Correct programs for an STM32F103. Each needs something that some emulator lacks. */
#include "chip.h"

enum { PIN, CRYSTAL, IMPATIENT, CAN_READY, CAN_MESSAGE, CAN_INTERRUPT, WILD, SPOILT,
       CHECKSUM, CHAINED_TIMER, PACED_DMA, UNRELATED };
enum { CAN = 0x40006400, CRC = 0x40023000, TIM3 = 0x40000400, DMA = 0x40020008 };

volatile uint32_t messages, wild = 0x41414140;

void Peripheral_Handler(void) { messages++; }

NOINLINE void give_up(void)
{
    for (;;)
        ;
}

__attribute__((noipa)) void abort(void) { for (;;) ; }

int main(void)
{
    if (SCENARIO == PIN)
        REG(0x40010804) = 0x4B0;
    if (SCENARIO == CRYSTAL || SCENARIO == IMPATIENT) {
        REG(RCC) |= 1 << 16;
        for (int tries = 0; !(REG(RCC) & 1 << 17); tries++)
            if (SCENARIO == IMPATIENT && tries == 100)
                give_up();
    }
    if (SCENARIO == CAN_READY || SCENARIO == CAN_MESSAGE || SCENARIO == CAN_INTERRUPT) {
        REG(CAN) = 1;
        UNTIL(REG(CAN + 4) & 1);
    }
    if (SCENARIO == CAN_MESSAGE)
        UNTIL(REG(CAN + 12) & 3);
    if (SCENARIO == CAN_INTERRUPT) {
        enable_irq(21);
        UNTIL(messages);
    }
    if (SCENARIO == SPOILT) {
        static const uint8_t packet[] __attribute__((aligned(4))) = {1, 2, 3, 4, 0, 8, 1, 0x40};
        static volatile struct { uint8_t id; uint8_t key[3]; volatile uint32_t *count; } peer;
        peer.count = &messages;
        for (unsigned n = 1; n < sizeof packet; n++)
            peer.key[n - 1] = ((const volatile uint8_t *)packet)[n]; /* spoils */
        *peer.count = 1;
    }
    if (SCENARIO == CHECKSUM) {
        REG(CRC) = 0x12345678;
        if (REG(CRC) != 0xDF8A8A2B)
            abort();
    }
    if (SCENARIO == CHAINED_TIMER) {
        REG(TIM3 + 8) = 0x16, REG(TIM3 + 12) = 1;
        enable_irq(TIM3_IRQ);
        UNTIL(messages);
    }
    if (SCENARIO == PACED_DMA) {
        REG(DMA + 4) = 1, REG(DMA + 8) = 0x40007408, REG(DMA + 12) = (uint32_t)&wild;
        REG(DMA) = 0x13;
        enable_irq(11);
        UNTIL(messages);
    }
    if (SCENARIO == UNRELATED) {
        static volatile uint32_t forgotten;
        REG(CAN) = 1;
        enable_irq(21);
        UNTIL(forgotten);
    }
    if (SCENARIO == WILD)
        REG(wild * 4 / 3) = 1;
    __asm__ volatile("mov r0, #0x18; ldr r1, =0x20026; bkpt 0xab" ::: "r0", "r1");
}
