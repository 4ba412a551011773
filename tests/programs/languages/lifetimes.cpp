// Objects that are used before or after their time. SCENARIO chooses one.
enum { NONE, EARLY, CAPTURED, REGISTERED };

#define NOINLINE __attribute__((noinline))

void *operator new(unsigned, void *place) noexcept { return place; }
extern "C" void __cxa_pure_virtual() { for (;;); }
volatile int shown;

struct Port {
    virtual void put(int) = 0;
};

struct Display : Port {
    int column;
    NOINLINE Display() : column(shown) {}
    void put(int number) override { shown = number + column; }
};

struct Log {
    NOINLINE Log(Port *port) { if (port) port->put(1); }
};

extern Display display;
Log first(SCENARIO == EARLY ? &display : nullptr); // EARLY
Display display;
Log second(&display);

struct Callback {
    alignas(4) char state[8];
    void (*call)(void *);
    template <class F> void set(F f)
    {
        new (state) F(f);
        call = [](void *kept) { (*(F *)kept)(); };
    }
} on_key;
Port *volatile registered = &display;

NOINLINE void connect(Port *port)
{
    if (SCENARIO == CAPTURED)
        on_key.set([&] { port->put(2); }); // CAPTURED
    else
        on_key.set([port] { port->put(2); });
}

NOINLINE void enrol(Port *port) { registered = port; }

NOINLINE void set_up()
{
    Display own;
    enrol(SCENARIO == REGISTERED ? &own : &display); // REGISTERED
}

NOINLINE void work()
{
    volatile unsigned words[12];
    for (volatile unsigned &word : words)
        word = 0x70000000;
}

extern "C" NOINLINE void finished() { for (;;) shown = 0; }

extern "C" int __real_main(), (*__init_array_start[])(), (*__init_array_end[])();

extern "C" int __wrap_main()
{
    for (auto constructor = __init_array_start; constructor < __init_array_end; constructor++)
        (*constructor)();
    return __real_main();
}

int main()
{
    connect(&display);
    set_up();
    work();
    on_key.call(on_key.state);
    registered->put(3);
    finished();
}
