/* brightness == 59 on m3 at -O2: the second channel of a light sensor is put together with a byte of the first. */
/* After https://github.com/busy-app/busybar-firmware/pull/200 */
#include "board.h"

struct light {
    uint16_t visible, infrared;
};

static volatile uint8_t sensor[4];
uint32_t brightness;

NOINLINE void finished(void) { for (;;) ; }

NOINLINE void sensor_expose(uint16_t visible, uint16_t infrared)
{
    sensor[0] = visible;
    sensor[1] = visible >> 8;
    sensor[2] = infrared;
    sensor[3] = infrared >> 8;
}

NOINLINE void light_read(struct light *light)
{
    uint8_t raw[4];
    for (int i = 0; i < 4; i++)
        raw[i] = sensor[i];
    light->visible = raw[1] << 8 | raw[0];
    light->infrared = raw[1] << 8 | raw[2]; /* GUILTY FIX: s/raw.1./raw[3]/ */
}

NOINLINE uint32_t to_lux(const struct light *light)
{
    if (light->infrared >= light->visible)
        return 0;
    return (light->visible - light->infrared) * 3 / 4;
}

int main(void)
{
    uint32_t sum = 0;
    for (int i = 0; i < 4; i++) {
        struct light light;
        sensor_expose(900 + 40 * i, 150 + 10 * i);
        light_read(&light);
        sum += to_lux(&light);
    }
    brightness = sum / 40;
    finished();
}
