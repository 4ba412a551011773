/* hang on m3 at -O2: the time allowed for a reply runs down only while the line is low, and the line stays high. */
/* After https://github.com/jpraus/arduino-opentherm/issues/8 */
#include "board.h"

enum phase { IDLE, LISTENING, RECEIVING, RECEIVED, SILENT };

volatile uint8_t line_level;
static volatile enum phase phase;
static volatile int patience;
static uint8_t previous, steady, edges;
uint32_t replies, silences;

NOINLINE void finished(void) { for (;;) ; }

void on_tick(void)
{
    uint8_t level = line_level;
    if (phase == LISTENING) {
        if (level) { /* GUILTY FIX: s/level/level && --patience > 0/ */
            previous = level;
            steady = edges = 0;
            phase = RECEIVING;
        } else if (--patience <= 0) { /* GUILTY */
            phase = SILENT;
        }
    } else if (phase == RECEIVING) {
        if (level != previous) {
            previous = level;
            steady = 0;
            if (++edges == 16)
                phase = RECEIVED;
        } else if (++steady > 3) {
            phase = LISTENING;
        }
    }
}

NOINLINE int await_reply(void)
{
    patience = 12;
    phase = LISTENING;
    while (phase != RECEIVED && phase != SILENT)
        ;
    return phase == RECEIVED;
}

int main(void)
{
    static const uint8_t socket_levels[] = {0, 0, 1, 0};
    timer_start();
    for (unsigned socket = 0; socket < sizeof socket_levels; socket++) {
        line_level = socket_levels[socket];
        if (await_reply())
            replies++;
        else
            silences++;
    }
    finished();
}
