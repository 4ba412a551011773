/* No bug. RISC-V's `gp` points into a block that is older than the run's last part. */
#include <stdlib.h>
#include "board.h"

char *volatile block;
volatile unsigned rounds, total;

NOINLINE void finished(void) { for (;;); }

int main(void)
{
    block = malloc(4096);
    while (rounds < 1500000)
        rounds++;
    total = rounds + 1;
    finished();
}
