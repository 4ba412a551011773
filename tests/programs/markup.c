/* Its source and its output look like markup. */
#include "firmware/io.h"

volatile int *volatile device = (int *)0xD0000000;

int main(void)
{
    uart_start();
    say("<script>document.title='ran'</script>\n```\n# heading \x1b[2J\n");
    return *device; /* </pre><img src=x> */
}
