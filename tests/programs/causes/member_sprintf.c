/* out_of_bounds_write on c64: sprintf runs past a member, in a struct that has no type. */
#include <stdio.h>

static void walk(void) { ++*(char *)0xd020; }

struct {
    char name[8];
    void (*move)(void);
} heroes[2];

int main(void)
{
    heroes[0].move = walk;
    sprintf(heroes[0].name, "%s %d", "lancelot", 12); /* GUILTY FIX: s/lancelot/kay/ */
    for (;;)
        heroes[0].move();
}
