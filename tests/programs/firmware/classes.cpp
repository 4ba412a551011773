#define NOINLINE __attribute__((noinline))

namespace drive {
volatile int total;

class Motor {
public:
    int speed = 3;
    NOINLINE void set(int value) { speed = value; total += speed; } // whole
    NOINLINE void set(int low, int high) { set(low + high); total += 1; }
    __attribute__((always_inline)) void start() { set(4, 5); total += 2; }
};

template <typename T> NOINLINE T twice(T value) { return value + value; }
}

drive::Motor motor;

int main()
{
    motor.start();
    drive::total = drive::twice<int>(drive::total);
}
