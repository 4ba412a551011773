/* missed_edges == 0 on m3 rv32 at -Og: the main loop rewrites a whole port for its LED and undoes the handler's clock edge. */
/* After https://github.com/rasteri/HIDman/pull/11 */
#include "board.h"

#define CLOCK_PIN 0x80
#define DATA_PIN 0x40
#define LED_PINS 0x07

volatile uint8_t port;
static volatile uint32_t half_bits;
static uint8_t clock_driven;
static uint16_t packet = 0x6a5;
uint32_t missed_edges, polls;

NOINLINE void finished(void) { for (;;) ; }

void on_tick(void)
{
    if (half_bits == 240)
        return;
    if ((port & CLOCK_PIN) != clock_driven)
        missed_edges++;
    clock_driven ^= CLOCK_PIN;
    uint8_t data = packet >> (half_bits / 2 % 11) & 1 ? DATA_PIN : 0;
    port = (port & LED_PINS) | clock_driven | data;
    half_bits++;
}

NOINLINE uint8_t activity_pattern(uint32_t count)
{
    uint8_t level = count >> 4 & 3;
    return (1 << level) - 1;
}

static void show_activity(void)
{
    uint8_t others = port & ~LED_PINS; /* GUILTY FIX: s/uint8_t/interrupts_off(); uint8_t/ */
    port = others | activity_pattern(polls); /* GUILTY FIX: s/;/; interrupts_on();/ */
}

static void poll_usb(void)
{
    for (volatile unsigned settle = polls % 3; settle; settle--)
        ;
    polls++;
}

int main(void)
{
    timer_start();
    while (half_bits < 240) {
        poll_usb();
        show_activity();
    }
    finished();
}
