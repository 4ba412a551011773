/* restored == 9600 on m3 rv32: a copy is as long as a pointer, and not as what that points to. */
#include <string.h>
#include "board.h"

NOINLINE void finished(void) { for (;;) ; }

struct line { uint32_t version, baud; } line = {2, 9600}, spare;
uint8_t eeprom[32];
uint32_t restored;

NOINLINE void program_bytes(const void *from, size_t count)
{
    for (size_t n = 0; n < count; n++)
        eeprom[n] &= ((const uint8_t *)from)[n];
}

NOINLINE void save(const struct line *settings)
{
    memset(eeprom, 0xFF, sizeof eeprom);
    program_bytes(settings, sizeof settings); /* GUILTY FIX: s/sizeof settings/sizeof line/ */
}

int main(void)
{
    save(&line);
    memcpy(&spare, eeprom, sizeof spare);
    restored = spare.baud;
    finished();
}
