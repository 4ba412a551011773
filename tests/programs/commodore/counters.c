/* Loops whose tests cc65 leaves out. SCENARIO chooses one. */
enum { NARROW, UNSIGNED, ANIMATION };

#define SCREEN ((unsigned char *)0x0400)
unsigned char i;

int main(void)
{
#if SCENARIO == 0
    for (i = 0; i < 1000; ++i) /* NARROW */
        SCREEN[i] = ' ';
#elif SCENARIO == 1
    for (i = 39; i >= 0; --i) /* UNSIGNED */
        SCREEN[i] = ' ';
#else
    for (;;) {
        SCREEN[0] = i;
        ++i;
    }
#endif
    return 0;
}
