/* The loop's first stop is a jump that has a block to itself, but for a declaration. */

int step(int *count, int limit) {
    *count = limit;
    return limit > 0;
}

int main(int left, char **words) {
    if (left > 5)
        left = 5;
    else
        left = 3;
    int count;
    while (step(&count, left))
        left--;
}
