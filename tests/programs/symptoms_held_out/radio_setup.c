/* hang on rv32 at -O0: the read function never says that the queue is empty, so discarding old input does not end. */
/* After https://github.com/ROBOTIS-GIT/OpenCM9.04/issues/13 */
#include "board.h"

#define RING 16

struct uart { volatile uint8_t data[RING], in, out; };

static struct uart radio;
static const char *volatile arriving = "boot 1.4\r";
uint32_t accepted;

NOINLINE void finished(void) { for (;;) ; }

void on_tick(void)
{
    if (*arriving) {
        radio.data[radio.in] = *arriving++;
        radio.in = (radio.in + 1) % RING;
    }
}

static int uart_available(struct uart *port)
{
    return (port->in + RING - port->out) % RING;
}

static int uart_read(struct uart *port)
{
    int byte = port->data[port->out]; /* GUILTY FIX: s/int byte/if (!uart_available(port)) return -1; int byte/ */
    port->out = (port->out + 1) % RING;
    return byte;
}

static int enter_command_mode(void)
{
    while (uart_read(&radio) != -1)
        ;
    arriving = "OK\r";
    wait_ticks(5);
    return uart_available(&radio) == 3 && uart_read(&radio) == 'O';
}

int main(void)
{
    timer_start();
    wait_ticks(12);
    if (enter_command_mode())
        accepted++;
    finished();
}
