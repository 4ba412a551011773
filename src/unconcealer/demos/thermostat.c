/* A thermostat for the MPS2 AN385 board. It has a bug, on purpose. */

#define SYSTICK ((volatile unsigned *)0xE000E010)

struct zone {
    char name[12];
    void (*on_too_hot)(int degrees);
};

static struct zone zone;
static volatile unsigned ticks;
static volatile int fan_speed;

static void start_fan(int degrees)
{
    fan_speed = degrees - 25;
}

static void rename_zone(const char *name)
{
    for (int i = 0; name[i]; i++)
        zone.name[i] = name[i];
}

static void check_temperature(void)
{
    int degrees = 18 + ticks / 100;
    if (degrees > 25)
        zone.on_too_hot(degrees);
}

static int main(void)
{
    zone.on_too_hot = start_fan;
    SYSTICK[1] = 25000;
    SYSTICK[0] = 7;
    for (;;) {
        __asm__ volatile("wfi");
        if (ticks == 50)
            rename_zone("upstairs bedroom");
        check_temperature();
    }
}

void reset_handler(void)
{
    extern unsigned bss_start[], bss_end[];
    for (volatile unsigned *word = bss_start; word < bss_end; word++)
        *word = 0;
    main();
}

static void systick_handler(void)
{
    ticks++;
}

static void default_handler(void)
{
    for (;;)
        ;
}

extern char stack_top[];

__attribute__((section(".vectors"), used)) static void *const vectors[16] = {
    stack_top, reset_handler, [2 ... 14] = default_handler, systick_handler,
};
