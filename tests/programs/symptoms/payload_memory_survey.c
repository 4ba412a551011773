/* hang on m3 at -Os: the wait for a memory chip has no limit, and an absent chip reads as all ones, which means busy. */
/* After https://github.com/CalgaryToSpace/CTS-SAT-1-OBC-Firmware/issues/46 */
#include "board.h"

#define CHIPS 4
#define BUSY 1

static struct {
    uint8_t fitted, busy_for;
} sockets[CHIPS] = {{1, 0}, {1, 0}, {0, 0}, {1, 0}};
static int selected;
uint32_t usable;

NOINLINE void finished(void) { for (;;) ; }

/* Stands for the bus, whose data line is pulled up. */
NOINLINE uint8_t exchange(uint8_t command)
{
    if (!sockets[selected].fitted)
        return 0xff;
    if (command == 0x20)
        sockets[selected].busy_for = 12;
    if (command == 0x05 && sockets[selected].busy_for) {
        sockets[selected].busy_for--;
        return BUSY;
    }
    return 0;
}

NOINLINE int erase_first_sector(int chip)
{
    uint32_t began = ticks;
    uint8_t status;
    selected = chip;
    exchange(0x06);
    exchange(0x20);
    do {
        status = exchange(0x05);
    } while (status & BUSY); /* GUILTY FIX: s/status & BUSY/(status & BUSY) && ticks - began < 10/ */
    return status & BUSY ? -1 : (int)(ticks - began);
}

int main(void)
{
    timer_start();
    for (int chip = 0; chip < CHIPS; chip++)
        if (erase_first_sector(chip) >= 0)
            usable |= 1u << chip;
    finished();
}
