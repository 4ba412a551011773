/* score == 400 on m3 rv32: `=+` stands where `+=` was meant. */
#include "board.h"

NOINLINE void finished(void) { for (;;) ; }

volatile int moves = 32;
int score;

int main(void)
{
    for (int move = 0; move < moves; move++)
        if (move % 4 == 0)
            score =+ 50; /* GUILTY FIX: s/=\+/+=/ */
    finished();
}
