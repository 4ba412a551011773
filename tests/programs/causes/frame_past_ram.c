/* stack_overflow on m3 lm3s: one frame leaps out of RAM, where pushes are lost without a fault. */
#include "board.h"

volatile uint8_t pixel;

NOINLINE void blur(volatile uint8_t *row, int size)
{
    for (int i = 0; i < size; i++)
        row[i] = pixel;
    wait_ticks(1);
    pixel = row[0];
}

#define WIDTH 17000 /* FIX: s/17000/170/ */
NOINLINE void render(void) { uint8_t row[WIDTH]; blur(row, 100); pixel = row[9]; } /* GUILTY */

int main(void)
{
    timer_start();
    for (;;) {
        wait_ticks(2);
        render();
    }
}
