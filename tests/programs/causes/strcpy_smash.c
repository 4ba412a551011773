/* out_of_bounds_write: a local buffer is overrun, up to the return address. */
#include <string.h>
#include "board.h"

volatile uint32_t checksum;
const char *volatile request = "pppppppppppppppppppppppppppppppppppppppppppppppp"; /* FIX: s/"p+"/"ok"/ */

NOINLINE void digest(const char *text)
{
    while (*text)
        checksum += *text++;
}

NOINLINE void handle(const char *text)
{
    char copy[12];
    strcpy(copy, text); /* GUILTY */
    digest(copy);
    wait_ticks(5);
    checksum++;
}

int main(void)
{
    volatile char room[96];
    timer_start();
    for (;;) {
        wait_ticks(3);
        handle(request);
        room[0] = 0;
    }
}
