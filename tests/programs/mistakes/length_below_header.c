/* hang on m3: a length is less than its header, and the copy leaves RAM with no fault. */
#include <string.h>

#include "board.h"

NOINLINE void finished(void) { for (;;) ; }

uint8_t packet[32] = {2}, payload[16];

NOINLINE void unpack(const uint8_t *received)
{
    size_t length = received[0] - 4; /* FIX: s/- 4/% 16/ */
    memcpy(payload, received + 4, length); /* GUILTY */
}

int main(void)
{
    unpack(packet);
    finished();
}
