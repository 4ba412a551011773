/* Functions that change something for the length of a call, and have a way out that forgets it.
 * -DSCENARIO=name picks one. */
#include <assert.h>

#include "board.h"

static struct { volatile unsigned char is_taken; volatile unsigned payload; } slots[4];
volatile unsigned rejected, depth, queued;

NOINLINE void __assert_func(const char *file, int line, const char *function, const char *text)
{
    for (;;) {
    }
}

NOINLINE int transmit(unsigned payload)
{
    for (int i = 0; i < 4; i++) {
        if (slots[i].is_taken)
            continue;
        slots[i].is_taken = 1;
        slots[i].payload = payload;
        if (payload % 5 == 0) {
            rejected++;
            return 2; /* slot */
        }
        slots[i].is_taken = 0;
        return 1;
    }
    return 0;
}

void slot(void)
{
    for (unsigned n = 1; n < 100; n++)
        assert(transmit(n));
}

NOINLINE void enter(void) { depth++; }
NOINLINE void leave(void) { depth--; }

NOINLINE int parse(unsigned token)
{
    enter();
    assert(depth < 4);
    if (token % 7 == 0)
        return -1; /* nesting */
    leave();
    return (int)token;
}

void nesting(void)
{
    for (unsigned n = 1; n < 100; n++)
        parse(n);
}

NOINLINE void serve(unsigned request)
{
    queued++;
    if (request % 3 == 0)
        queued--;
}

/* Most calls leave the count higher, so that is what they are for. */
void backlog(void)
{
    for (unsigned n = 1; n < 100; n++) {
        serve(n);
        assert(queued < 20);
    }
}

NOINLINE int admit(unsigned request)
{
    queued++;
    if (request & 1) {
        queued--;
        return 0;
    }
    return 1;
}

NOINLINE void release(unsigned request)
{
    if (request > 2)
        queued--;
}

/* A call that succeeds is meant to leave the count higher, and another function to lower it. */
void reservation(void)
{
    for (unsigned n = 1; n < 7; n += 2)
        admit(n);
    if (admit(2))
        release(2);
    assert(!queued);
}

int main(void)
{
    SCENARIO();
    return 0;
}
