/* A data logger for the RISC-V virt board. It has a bug, on purpose. */

#define MTIME (*(volatile unsigned long long *)0x0200BFF8)
#define MTIMECMP (*(volatile unsigned long long *)0x02004000)
#define SLOTS 8

static struct {
    unsigned readings[SLOTS];
    void (*upload)(void);
    unsigned next;
} journal;

static volatile unsigned ticks, uploads;

static void upload_readings(void)
{
    uploads++;
}

static unsigned read_sensor(void)
{
    return 0x4000 + 2 * ticks;
}

static void record(unsigned reading)
{
    if (journal.next > SLOTS)
        journal.next = 0;
    journal.readings[journal.next++] = reading;
}

__attribute__((interrupt, aligned(4))) static void trap_handler(void)
{
    int cause;
    __asm__ volatile("csrr %0, mcause" : "=r"(cause));
    while (cause >= 0)
        ;
    MTIMECMP = MTIME + 10000;
    if (++ticks % 50 == 0)
        record(read_sensor());
}

int main(void)
{
    journal.upload = upload_readings;
    MTIMECMP = MTIME + 10000;
    __asm__ volatile("csrw mtvec, %0; csrs mie, %1; csrsi mstatus, 8" ::"r"(trap_handler), "r"(0x80));
    for (;;) {
        __asm__ volatile("wfi" ::: "memory");
        if (ticks % 400 == 0)
            journal.upload();
    }
}

__attribute__((naked, section(".start"))) void _start(void)
{
    __asm__("la sp, stack_top; j main");
}
