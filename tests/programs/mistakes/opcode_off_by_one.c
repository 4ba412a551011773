/* crash on m3 rv32 at -O0: an index may equal its table's length, and the table begins a struct. */
#include "board.h"

NOINLINE void finished(void) { for (;;) ; }

volatile int served;
static void serve(void) { served++; }
struct { void (*commands[3])(void); uintptr_t magic; } menu = {{serve, serve, serve}, 0xD0000001};
volatile uint8_t opcodes[] = {0, 2, 1, 3};

NOINLINE void dispatch(unsigned opcode)
{
    if (opcode <= 3) /* GUILTY FIX: s/<=/</ */
        menu.commands[opcode](); /* GUILTY */
}

int main(void)
{
    for (unsigned n = 0; n < sizeof opcodes; n++)
        dispatch(opcodes[n]);
    finished();
}
