// The runtime of these programs calls no constructors of globals.
volatile int base = 0x40004000, level;

void set(int value) { level = value; }

struct Port {
    void (*write)(int);
    explicit Port(int address) : write(address ? set : nullptr) {}
} console(base);

int main()
{
    console.write(1);
}
