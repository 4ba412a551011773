// Containers and exceptions with libstdc++'s names and layouts. SCENARIO chooses a failure.
#include <stdlib.h>

enum { NONE, THROWN, UNSET, EMPTY };

#define NOINLINE __attribute__((noipa))

void operator delete(void *, size_t) noexcept {}

namespace __cxxabiv1 {
struct __class_type_info { virtual void key(); };
struct __si_class_type_info { virtual void key(); };
void __class_type_info::key() {}
void __si_class_type_info::key() {}
}

namespace {
struct Header { void *type, *rest[11]; };
struct { Header *volatile caught; } eh_globals;
struct { Header header; void *object[4]; } thrown;
}

#line 1 "/toolchain/include/c++/12/library"
namespace std {
[[noreturn]] NOINLINE void terminate() noexcept { for (;;); }
[[noreturn]] NOINLINE void __throw_bad_function_call() { abort(); }

struct runtime_error {
    const char *text;
    runtime_error(const char *text) noexcept : text(text) {}
    virtual ~runtime_error() {}
};

template <class T> struct vector {
    struct { T *_M_start, *_M_finish; } _M_impl;
    size_t size() const { return _M_impl._M_finish - _M_impl._M_start; }
    T &operator[](size_t n) const { return _M_impl._M_start[n]; }
};

template <class T, int N> struct array { T _M_elems[N]; };

struct function {
    void (*target)();
    void operator()() const { target ? target() : __throw_bad_function_call(); }
};
}

extern "C" NOINLINE void abort() { for (;;); }
extern "C" NOINLINE void *__cxa_allocate_exception(size_t) noexcept { return thrown.object; }
extern "C" NOINLINE void __cxa_throw(void *, void *type, void (*)(void *))
{
    thrown.header.type = type;
    eh_globals.caught = &thrown.header;
    std::terminate();
}
#line 57 "library.cpp"

struct Overrange : std::runtime_error {
    using runtime_error::runtime_error;
};

struct Channel {
    int gain;
    std::array<short, 3> taps;
} storage[] = {{1, {2, 3, 4}}, {5, {6, 7, 8}}};

std::vector<Channel> channels = {storage, storage + 2}, *selected = &channels, spare;
std::function on_press, on_release;
volatile int scenario = SCENARIO, presses;

NOINLINE int scale(int level)
{
    if (level > 100)
        throw Overrange("level is too high"); // THROWN
    return level * channels[1].gain;
}

NOINLINE void poll(bool is_down)
{
    if (is_down)
        on_press();
    else
        on_release(); // UNSET
    presses = presses + 1;
}

NOINLINE int count_rises(const std::vector<Channel> &list)
{
    int rises = 0;
    for (size_t n = 0; n < list.size() - 1; n++) // EMPTY
        rises += list[n + 1].gain > list[n].gain;
    return rises;
}

extern "C" NOINLINE void finished() { for (;;); }

int main()
{
    on_press.target = [] { presses = 0; };
    poll(true);
    poll(scenario != UNSET);
    presses = scale(scenario == THROWN ? 200 : 2);
    presses = count_rises(scenario == EMPTY ? spare : *selected);
    finished();
}
