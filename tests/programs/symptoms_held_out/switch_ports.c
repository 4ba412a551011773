/* hang on m3 rv32 at -Og: a failed transfer leaves by a path that keeps the bus locked. */
/* After https://github.com/espressif/esp-eth-drivers/issues/11 */
#include "board.h"

static volatile uint8_t bus_taken;
static uint8_t chip[3] = {0x20, 0x00, 0x24};
static uint32_t transfers, commands_open;
uint32_t links_up, failures;

NOINLINE void finished(void) { for (;;) ; }

static void bus_take(void)
{
    while (bus_taken)
        ;
    bus_taken = 1;
}

static void bus_give(void) { bus_taken = 0; }

NOINLINE int bus_transfer(unsigned address, uint8_t *value)
{
    wait_ticks(1);
    if (++transfers % 11 == 0)
        return -1;
    *value = chip[address];
    return 0;
}

NOINLINE int read_register(unsigned address, uint8_t *value)
{
    commands_open++;
    bus_take();
    int status = bus_transfer(address, value);
    if (status != 0)
        goto done; /* GUILTY FIX: s/goto done;/{ bus_give(); goto done; }/ */
    bus_give();
done:
    commands_open--;
    return status;
}

int main(void)
{
    timer_start();
    for (int poll = 0; poll < 8; poll++) {
        links_up = 0;
        for (unsigned port = 0; port < 3; port++) {
            uint8_t state;
            if (read_register(port, &state) != 0)
                failures++;
            else if (state & 0x20)
                links_up++;
        }
    }
    finished();
}
