/* Never marks a cell, so it goes back and forth between two of them. */
unsigned char is_filled[40];

void fill(unsigned char column)
{
    if (column >= sizeof is_filled || is_filled[column]) return;
    fill(column + 1); /* RIGHT */
    fill(column - 1); /* LEFT */
}

int main(void)
{
    fill(30);
    return 0;
}
