/* No bug. cc65 saves its zero page around a handler that set_irq installs. */
#include <6502.h>

unsigned char stack[128];
unsigned ticks, total, step = 3, factor = 5;

unsigned char tick(void)
{
    ticks += step * factor;
    return IRQ_NOT_HANDLED;
}

void finished(void)
{
    for (;;)
        ;
}

int main(void)
{
    unsigned n;
    SEI();
    set_irq(tick, stack, sizeof stack);
    CLI();
    for (n = 0; n < 300; ++n)
        total += factor * step;
    finished();
    return 0;
}
