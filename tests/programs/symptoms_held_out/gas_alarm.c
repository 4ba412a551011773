/* ppm == 400 on m3 at -Og: the sensor's resistance is worked out from the converter's reference and not from the divider's supply. */
/* After https://github.com/miguel5612/MQSensorsLib/issues/74 */
#include "board.h"

struct gas_sensor { uint32_t reference_mv, supply_mv, load_ohms, clean_air_ohms; };

static const struct { uint16_t percent, ppm; } curve[] = {
    {90, 50}, {70, 100}, {50, 200}, {35, 400}, {25, 800}, {15, 1600},
};
struct gas_sensor sensor = {3300, 5000, 10000, 40000};
volatile uint16_t converter[4] = {2478, 2485, 2480, 2483};
uint32_t ppm;
uint8_t siren;

NOINLINE void finished(void) { for (;;) ; }

static uint32_t read_millivolts(const struct gas_sensor *gas)
{
    uint32_t total = 0;
    for (int i = 0; i < 4; i++)
        total += converter[i];
    return total / 4 * gas->reference_mv / 4095;
}

NOINLINE uint32_t resistance(const struct gas_sensor *gas)
{
    uint32_t output = read_millivolts(gas);
    uint32_t across = gas->reference_mv - output; /* GUILTY FIX: s/reference_mv/supply_mv/ */
    return across * gas->load_ohms / output;
}

NOINLINE uint32_t concentration(uint32_t percent)
{
    for (unsigned i = 0; i < sizeof curve / sizeof curve[0]; i++)
        if (percent >= curve[i].percent)
            return curve[i].ppm;
    return 3200;
}

int main(void)
{
    uint32_t percent = 100 * resistance(&sensor) / sensor.clean_air_ohms;
    ppm = concentration(percent);
    siren = ppm > 1000;
    finished();
}
