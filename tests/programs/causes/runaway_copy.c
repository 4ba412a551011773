/* out_of_bounds_write on m0: a length wraps, and memcpy runs over all of RAM and its own stack. */
#include <string.h>
#include "board.h"

uint8_t frame[32] = {2}, message[32]; /* FIX: s/= .2./= {8}/ */

NOINLINE void unpack(const uint8_t *from)
{
    size_t length = from[0] - 4;
    memcpy(message, from + 4, length); /* GUILTY */
}

int main(void)
{
    for (;;)
        unpack(frame);
}
