/* frames_fetched == 3000 on m3 at -O0: the handler selects register page 0 while the main loop is using page 1. */
/* After https://github.com/ghaerr/elks/pull/694 */
#include "board.h"

enum { STATUS = 0, BOUNDARY = 3 };
enum { CURRENT = 3 };

static volatile uint8_t page, registers[2][4];
volatile uint32_t wakeups;
uint32_t frames_fetched;

NOINLINE void finished(void) { for (;;) ; }

static void select_page(uint8_t number) { page = number; }
static uint8_t card_read(int index) { return registers[page][index]; }
static void card_write(int index, uint8_t value) { registers[page][index] = value; }

static void frame_arrives(void)
{
    registers[1][CURRENT]++;
    registers[0][STATUS] = 1;
}

void on_tick(void)
{
    select_page(0);
    if (card_read(STATUS)) {
        card_write(STATUS, 0);
        wakeups++;
    }
}

static uint8_t newest_slot(void)
{
    select_page(1); /* GUILTY FIX: s/select_page/interrupts_off(); select_page/ */
    uint8_t slot = card_read(CURRENT); /* GUILTY */
    select_page(0); /* FIX: s/;/; interrupts_on();/ */
    return slot;
}

static void fetch_frame(void)
{
    uint8_t newest = newest_slot();
    if (newest != card_read(BOUNDARY)) {
        card_write(BOUNDARY, newest);
        frames_fetched++;
    }
}

int main(void)
{
    timer_start();
    for (int burst = 0; burst < 3000; burst++) {
        frame_arrives();
        fetch_frame();
        for (int pause = burst % 5; pause; pause--)
            ;
    }
    finished();
}
