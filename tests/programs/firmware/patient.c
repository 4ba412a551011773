/* No bug: what the loop waits for does come, but long after any stretch that is judged. */
#include "board.h"

enum {
    SKIPPED_STORE, SKIPPED_MOVE, CASCADE, MASKED_COUNT, BYTE_CLOCK, HANDLER_STATES, PERMUTING,
    PRIMES, SUBTRACTING, LOCAL_FLAG, TURNING_POINT,
};

volatile uint8_t is_done, clock;
volatile uint32_t sink = 4000000001u, divisor = 2;
static uint32_t count;
static uint8_t digits[4], order[14];
static void (*state)(void);
static volatile uint8_t *volatile waiter;
static volatile int32_t position = 5, direction = 1;

static void finish(void) { is_done = 1; }

static void linger(void)
{
    if (++count == 100000000)
        state = finish;
}

void on_tick(void)
{
    clock++;
    if (SCENARIO == SKIPPED_STORE && ++count >= 100000000)
        is_done = 1;
    if (SCENARIO == MASKED_COUNT && !(++count & 0x3FFFFFF))
        is_done = 1;
    if (SCENARIO == LOCAL_FLAG && ++count == 100000000)
        *waiter = 1;
    if (SCENARIO == TURNING_POINT && (position += direction) > 100000000)
        direction = -1;
    if (SCENARIO == HANDLER_STATES)
        state();
    if (SCENARIO == CASCADE && ++digits[0] == 40) {
        digits[0] = 0;
        if (!++digits[1] && !++digits[2] && !++digits[3])
            is_done = 1;
    }
}

NOINLINE void delay(uint8_t length)
{
    for (uint8_t start = clock; (uint8_t)(clock - start) < length;)
        ;
}

NOINLINE void wait_for_handler(void)
{
    volatile uint8_t is_woken = 0;
    waiter = &is_woken;
    while (!is_woken)
        ;
}

static void swap(int one, int other)
{
    uint8_t kept = order[one];
    order[one] = order[other];
    order[other] = kept;
}

NOINLINE int permute(void)
{
    int low = 12, high = 13;
    while (low >= 0 && order[low] >= order[low + 1])
        low--;
    if (low < 0)
        return 0;
    while (order[high] <= order[low])
        high--;
    swap(low, high);
    for (high = 13; ++low < high; high--)
        swap(low, high);
    return 1;
}

NOINLINE int is_prime(uint32_t number)
{
    for (uint32_t factor = 2; factor <= number / factor; factor++)
        if (number % factor == 0)
            return 0;
    return 1;
}

int main(void)
{
    state = linger;
    timer_start();
    switch (SCENARIO) {
    case SKIPPED_MOVE:
        for (int seen = 0; seen != 3;) {
            if (is_done)
                seen = 3;
            if (ticks > 100000000)
                seen = 3;
        }
        break;
    case BYTE_CLOCK:
        for (;;)
            delay(100);
    case PERMUTING:
        for (int n = 0; n < 14; n++)
            order[n] = n;
        while (permute())
            ;
        break;
    case PRIMES:
        for (uint32_t number = 40000000, found = 0; found < 500000;)
            found += is_prime(number--);
        break;
    case SUBTRACTING:
        for (uint32_t a = sink, b = divisor; a != b;)
            a > b ? (a -= b) : (b -= a);
        break;
    case LOCAL_FLAG:
        wait_for_handler();
        break;
    case TURNING_POINT:
        while (position)
            ;
        break;
    default:
        while (!is_done)
            ;
    }
    sink = 0;
}
