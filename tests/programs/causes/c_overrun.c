/* out_of_bounds_write on c64: a name is copied past its array, into a callback. */
#include <string.h>

static void blink(void) { ++*(char *)0xd020; }

char name[8] = "nobody";
void (*on_frame)(void) = blink;

static void set_name(const char *text)
{
    unsigned char i;
    for (i = 0; text[i]; ++i)
        name[i] = text[i]; /* GUILTY */
}

int main(void)
{
    set_name("commodore!"); /* FIX: s/commodore!/cbm/ */
    for (;;)
        if (*(volatile char *)0xa2 > 60)
            on_frame();
}
