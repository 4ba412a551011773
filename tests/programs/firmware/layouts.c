/* Correct accesses whose machine code looks like an overrun's. */
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include "board.h"

struct port { uint8_t frame[260]; uint16_t length; uint8_t unit, is_complete; uint32_t timeout; } port;
struct text { struct text *next; uint16_t length; char data[1]; };
struct digest { uint32_t state[4], block[32], used, size; };
volatile int sink, count = 3;

NOINLINE void note(const volatile void *what) { sink = what != NULL; }

NOINLINE void restart(struct port *own)
{
    own->length = 0;
    if (count)
        note(own);
    own->unit = own->frame[own->length++];
    note(own);
    own->is_complete = 1;
    own->timeout = own->length;
}

NOINLINE struct text *text_of(const char *from, int length)
{
    struct text *made = malloc(offsetof(struct text, data) + length + 1);
    for (int n = 0; n <= length; n++)
        made->data[n] = from[n];
    return made;
}

NOINLINE void begin(struct digest *digest)
{
    digest->used = 0;
    for (int n = 0; n < 32; n++)
        digest->block[n] = 0;
}

struct message { char name[10]; uint16_t count; uint8_t has_id; } message;
const uint32_t fields[] = {offsetof(struct message, count) << 8, offsetof(struct message, has_id) << 8};

NOINLINE void mark(char *described, const uint32_t *field) { described[*field >> 8] = 1; }

NOINLINE void finished(void) { for (;;) ; }

int main(void)
{
    int first = 1;
    char line[300], is_done = 0;
    struct digest digest;
    note(&first), note(line), note(&is_done);
    for (int n = 0; n < count; n++) {
        restart(&port);
        is_done = n;
        note(&is_done);
    }
    mark((char *)&message, fields), mark((char *)&message, fields + 1);
    begin(&digest);
    note(&digest);
    note(text_of("a", count - 2));
    finished();
}
