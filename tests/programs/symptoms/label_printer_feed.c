/* printed_sum == 20100 on m3 at -O0: a queue's index moves before the element is stored, and the handler takes the stale one. */
/* After https://github.com/dhylands/libopencm3-usb-serial/issues/1 */
#include "board.h"

#define SLOTS 16

static volatile uint8_t slots[SLOTS];
static volatile uint32_t put_at, get_at;
uint32_t printed_sum, layout;

NOINLINE void finished(void) { for (;;) ; }

void on_tick(void)
{
    while (get_at != put_at) {
        printed_sum += slots[get_at % SLOTS];
        get_at++;
    }
}

static void feed(uint8_t column)
{
    while (put_at - get_at == SLOTS)
        ;
    slots[put_at++ % SLOTS] = column; /* GUILTY FIX: s/put_at.. % SLOTS. = column;/put_at % SLOTS] = column; put_at++;/ */
}

static uint8_t render(int number)
{
    for (int i = 0; i < 8 + number % 5; i++)
        layout += i;
    return number;
}

int main(void)
{
    timer_start();
    for (int number = 1; number <= 200; number++)
        feed(render(number));
    while (get_at != put_at)
        ;
    finished();
}
