/* A task feeds the watchdog once, and then waits on a queue that nothing fills. For an nRF52. */
#include "chip.h"
#include "../firmware/mutex.h"

enum { WDT = 0x40010000 };

queue commands;
volatile int work;

void supervisor(void)
{
    for (;;) {
        REG(WDT + 0x600) = 0x6E524635;
        prvBlock(&commands.receivers); /* waits */
    }
}

void idle(void)
{
    for (;;)
        work++;
}

int main(void)
{
    commands.senders.xListEnd.xItemValue = commands.receivers.xListEnd.xItemValue = -1;
    commands.head = stacks;
    REG(WDT + 0x504) = 100, REG(WDT) = 1;
    create(records + 0, "IDLE", idle, 0, stacks[0]);
    create(records + 1, "supervisor", supervisor, 2, stacks[1]);
    start();
}
