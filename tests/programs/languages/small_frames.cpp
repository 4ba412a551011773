// What clang makes of these looks like a wrecked stack, and is none.
#define NOINLINE __attribute__((noinline))

extern "C" [[noreturn]] NOINLINE void abort() { for (;;) __asm__ volatile(""); }

volatile int reading = 3;
int level;

NOINLINE void scale(int raw)
{
    level = raw * 100; // scaled
}

NOINLINE void check_level() // returns by a conditional pop
{
    if (level > 255)
        abort();
}

struct Handle {
    volatile int *port;
    NOINLINE Handle() { port = (volatile int *)(0xD0000000 + reading * 4); } // set
};

NOINLINE int poll() // makes room for its local by pushing more registers
{
    Handle handle;
    return *handle.port;
}

int main()
{
    scale(IS_LOUD ? reading : 1);
    check_level();
    return poll();
}
