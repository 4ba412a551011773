/* A byte never falls below a limit of zero, which lies among the variables that are not loaded. */
unsigned char row[256];
int first;

void scroll(void)
{
    unsigned char column;
    for (column = 38; column >= first; --column) /* test */
        row[column] = 1;
}

int main(void)
{
    scroll();
    return 0;
}
