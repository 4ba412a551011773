/* bad_pointer on m3: a new block is used unset, and holds what its last owner left. */
#include <stdlib.h>
#include <string.h>
#include "board.h"

struct connection {
    int id, port;
    void (*volatile on_close)(void);
};
char *volatile text;
struct connection *volatile connection;

int main(void)
{
    text = malloc(sizeof *connection);
    memset(text, 'p', sizeof *connection);
    free(text);
    connection = malloc(sizeof *connection); /* FIX: s/malloc./calloc(1, / */
    timer_start();
    for (;;) {
        wait_ticks(2);
        if (connection->on_close)
            connection->on_close(); /* GUILTY */
    }
}
