/* null_pointer on m3: a function is fetched through a null pointer, which reads the vectors. */
#include "board.h"

typedef struct {
    void (*open)(void);
} operations_t;
volatile uint32_t opens;

static void open(void) { opens++; }

static const operations_t uart = {open};
const operations_t *volatile port = &uart;

NOINLINE void detach(void)
{
    port = NULL; /* GUILTY FIX: s/NULL/&uart/ */
}

int main(void)
{
    timer_start();
    detach();
    for (;;) {
        wait_ticks(2);
        port->open();
    }
}
