/* Loops whose tests always pass. SCENARIO chooses one. */
enum { NARROW, UNSIGNED, ANIMATION, LIMIT_IN_MEMORY, ANY_KEY };

#define SCREEN ((unsigned char *)0x0400)
unsigned char i;
unsigned size = 300;

int main(void)
{
#if SCENARIO == 0
    for (i = 0; i < 1000; ++i) /* NARROW */
        SCREEN[i] = ' ';
#elif SCENARIO == 1
    for (i = 39; i >= 0; --i) /* UNSIGNED */
        SCREEN[i] = ' ';
#elif SCENARIO == 3
    for (i = 0; i < size; ++i) /* LIMIT_IN_MEMORY */
        SCREEN[i] = ' ';
#elif SCENARIO == 4
    while (!*(unsigned char *)0xC6) SCREEN[0] = ++i;
#else
    for (;;) {
        SCREEN[0] = i;
        ++i;
    }
#endif
    return 0;
}
