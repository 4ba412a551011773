/* out_of_bounds_write: a packet's own length is trusted. */
#include <string.h>
#include "board.h"

struct device {
    char name[16];
    void (*poll)(void);
} device;
uint8_t packet[32];
volatile uint32_t polls;

static void poll(void) { polls++; }

NOINLINE void receive(void)
{
    packet[0] = 20; /* FIX: s/20/16/ */
    for (int i = 1; i < 32; i++)
        packet[i] = 'p';
}

NOINLINE void set_name(void)
{
    memcpy(device.name, packet + 1, packet[0]); /* GUILTY */
}

int main(void)
{
    device.poll = poll;
    timer_start();
    receive();
    wait_ticks(4);
    set_name();
    for (;;) {
        wait_ticks(60);
        device.poll();
    }
}
