/* Notes the circumstances of each access, as fingerprints. A stretch with no new one repeats the
   past, as far as the rules of memory go. */

#include "recorder.h"

enum { NEAR = 64, HANDLER_STEPS = 1000 };
enum circumstance { PLACE, PLACE_IN_SWEEP, WRITER, INTERRUPTED };

static uint64_t mixed(uint64_t number)
{
    number *= 0x9E3779B97F4A7C15;
    return number ^ number >> 32;
}

/* Two that share a slot only get more rows than they need. */
static void note(enum circumstance kind, uint64_t address, uint64_t other)
{
    uint64_t print = mixed(mixed(mixed(recorder_newest->address << 2 | kind) + address) + other);
    uint64_t *slot = &shared->survey.noted[print % SURVEY_SLOTS];
    if (*slot != print && recorder_access(print, 0, false)) {
        *slot = print;
        if (recorder_is_piece_full())
            shared->alarm = 0;
    }
}

bool survey_access(uint64_t address, bool is_store)
{
    struct survey *survey = &shared->survey;
    uint32_t *writer = &survey->writers[address % SURVEY_SLOTS];
    uint32_t *previous = &survey->addresses[recorder_newest->address / 2 % SURVEY_SLOTS];
    note((uint32_t)(address - *previous + NEAR) <= 2 * NEAR ? PLACE_IN_SWEEP : PLACE, address, 0);
    *previous = address;
    if (*writer)
        note(WRITER, address, *writer);
    if (!is_store)
        return false;
    *writer = ~recorder_newest->address;
    return survey->interrupted && shared->time - shared->entry_time < HANDLER_STEPS;
}

/* A race does harm only if the handler changes something, such as the high word of a clock. */
void survey_value(uint64_t address, uint64_t value)
{
    uint64_t *older = &shared->survey.values[address % SURVEY_SLOTS], change = *older ^ value;
    unsigned words = ((uint32_t)change != 0) + 2 * (change >> 32 != 0);
    note(INTERRUPTED, (address & 4) | words, shared->survey.interrupted);
    *older = value;
}
