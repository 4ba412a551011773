/* Programs on an STM32F103 that never say "done". SCENARIO chooses why. */
#include "chip.h"

enum { UNCOUNTED, OTHER_PIN, OVERRUN, CACHED, UNREAD_OVERRUN, SWITCHED_OFF };
enum { EXTI = 0x40010400, CHANNEL6 = 0x4002006C };

volatile uint32_t uwTick;
int is_pressed;
struct {
    char text[4];
    volatile int is_held;
} input;

void Peripheral_Handler(void)
{
    if (REG(EXTI + 20) & (SCENARIO == OTHER_PIN ? 1 << 3 : 1 << 4)) { /* OTHER_PIN */
        REG(EXTI + 20) = 1 << 4;
        is_pressed = 1;
    }
}

int main(void)
{
    console_start();
    if (SCENARIO == UNCOUNTED) {
        timer_start();
        UNTIL(uwTick > 3);
    } else if (SCENARIO == SWITCHED_OFF) {
        timer_start();
        REG(EXTI + 8) = REG(EXTI) = 1 << 4;
        for (;;)
            if (*(volatile int *)&is_pressed)
                say("pressed");
    } else if (SCENARIO == OVERRUN || SCENARIO == UNREAD_OVERRUN) {
        REG(CHANNEL6 + 4) = 6; /* OVERRUN */
        REG(CHANNEL6 + 8) = UART_RX, REG(CHANNEL6 + 12) = (uint32_t)input.text;
        REG(CHANNEL6) = 0x81, REG(UART_CR3) = 0x40;
        UNTIL(!REG(CHANNEL6 + 4));
        UNTIL(SCENARIO == OVERRUN ? !input.is_held : uwTick); /* UNREAD_OVERRUN */
    } else {
        REG(EXTI + 8) = REG(EXTI) = 1 << 4;
        enable_irq(EXTI4_IRQ);
        UNTIL(is_pressed); /* CACHED */
    }
    say("done");
    for (;;)
        ;
}
