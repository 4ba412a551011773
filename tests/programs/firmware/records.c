/* Arrays in structs on the heap. SCENARIO chooses a mistake, and each has its correct twin. */
#include <stdlib.h>
#include <string.h>
#include "board.h"

enum { NONE, LONG_NAME, EXTRA_SAMPLE, WRAPPED, GLOBAL, LATE, UNSET };

struct sensor {
    int id;
    char name[8];
    int16_t samples[4];
    int limit, gain;
} *volatile primary;

struct message {
    uint16_t length;
    uint8_t text[2];
    uint32_t stamp;
};

volatile int scenario = SCENARIO, last = 3 + (SCENARIO == LATE), sink;
void *volatile kept;

NOINLINE void finished(void) { for (;;) ; }

NOINLINE void *must_allocate(size_t size)
{
    void *memory = malloc(size);
    if (!memory)
        finished();
    return memory;
}

NOINLINE void fill(struct sensor *sensor, const char *name, int count)
{
    strcpy(sensor->name, name); /* LONG_NAME */
    for (int n = 0; n < count; n++)
        sensor->samples[n] = n + sink; /* EXTRA_SAMPLE */
}

NOINLINE void allocate_directly(void)
{
    struct sensor *probe = malloc(sizeof *probe);
    probe->id = 1;
    if (scenario != UNSET)
        probe->limit = 9;
    probe->gain = 2;
    fill(probe, scenario == LONG_NAME ? "thermistor" : "probe", 4 + (scenario == EXTRA_SAMPLE));
    kept = probe;
    if (((struct sensor *)kept)->limit == 9) /* UNSET */
        sink++;
}

NOINLINE void allocate_through_wrapper(void)
{
    struct sensor *spare = must_allocate(sizeof *spare);
    memset(spare, 0, sizeof *spare);
    memcpy(spare->name, "a long name", scenario == WRAPPED ? 10 : 8); /* WRAPPED */
    kept = spare;
}

/* These blocks are the size of a struct that is in scope, or begin with one, and hold other things. */
NOINLINE void allocate_bytes(void)
{
    struct sensor *other = primary;
    uint8_t *bytes = malloc(sizeof *other);
    for (unsigned n = 4; n < 20; n++)
        ((volatile uint8_t *)bytes)[n] = n;
    struct message *message = malloc(2 * sizeof *message);
    for (unsigned n = 0; n < 14; n++)
        ((volatile uint8_t *)message->text)[n] = n;
    sink = other->id;
}

int main(void)
{
    primary = calloc(1, sizeof *primary);
    allocate_directly();
    allocate_through_wrapper();
    allocate_bytes();
    for (int n = 0; n < 8 + (scenario == GLOBAL); n++)
        ((volatile char *)primary->name)[n] = 'a'; /* GLOBAL */
    for (volatile int n = 0; scenario == LATE && n < 1000000; n++)
        ;
    primary->samples[last] = 1; /* LATE */
    finished();
}
