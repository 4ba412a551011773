/* priority_misconfiguration on m3: SVCall ranks below the handler that calls it. */
#include "board.h"

#define SHPR ((volatile uint8_t *)0xE000ED14)
volatile uint32_t calls;

void SVC_Handler(void) { calls++; }

void on_tick(void)
{
    if (ticks > 20)
        __asm__ volatile("svc 0");
}

int main(void)
{
    SHPR[15] = 0x80;
    SHPR[11] = 0xC0; /* GUILTY FIX: s/0xC0/0x40/ */
    timer_start();
    for (;;)
        wait_ticks(10);
}
