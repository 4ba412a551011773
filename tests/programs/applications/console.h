/* Output for the applications, on mps2-an385 and on `virt`. */
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "board.h"

__attribute__((noipa)) void finished(void)
{
    for (;;)
        ;
}

__attribute__((noipa, format(printf, 1, 2))) void print(const char *format, ...)
{
    char line[80];
    va_list values;
    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);
    for (char *at = line; *at; at++) {
#ifdef __riscv
        *(volatile char *)0x10000000 = *at;
#else
        *(volatile uint32_t *)0x40004008 = 1;
        *(volatile uint32_t *)0x40004000 = *at;
#endif
    }
}
