/* Prints a wrong number. When optimised, it comes to rest in a branch to itself. */
#include <stdio.h>

int points = 1000, bonus = 25, score, errors;

int main(void)
{
    score = points - bonus; /* tally */
    printf("score %d\n", score);
    if (errors)
        puts("errors");
    for (;;)
        ;
}
