/* The edges of what the check knows: a pointer past an array, and code that it has not built. */

long prebuilt(long (*back)(long), long seed);

#ifdef LIBRARY
long prebuilt(long (*back)(long), long seed) {
    long unset[8];
    seed = back(seed);
    unset[0] = seed;
    return unset[0];
}
#else
static long twice(long n) {
    return 2 * n; // called back
}

int main(void) {
    static const char steps[] = {3, 1, 2};
    const char *step = steps;
    long total = 0;
    while (step < steps + sizeof steps)
        total += *step++;
    total = prebuilt(twice, total);
    return total != 12;
}
#endif
