/* No base case: cc65's own stack runs down over the program. */
unsigned factorial(unsigned n)
{
    return n * factorial(n - 1); /* recursion */
}

int main(void)
{
    return factorial(7);
}
