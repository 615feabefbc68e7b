// levels: Og O2
// A load that the optimiser runs ahead of its guard brings neither its type nor its alignment along, and a call
// stays behind its guard.
#include <stdio.h>
#include <stdlib.h>

#define UNKNOWN __attribute__((noinline))

long sink;

UNKNOWN static double out_of_a_loop(void *cell, double *same, int rounds, int is_integer) {
    long long *integer = cell;
    for (int index = 0; index < 3; index++) integer[index] = 7;
    *same = 0.5;
    long long sum = 0;
    do {
        if (is_integer) sum += *integer * rounds;
        sum ^= rounds;
    } while (--rounds);
    double seen = *(double *)cell;
    sink = sum;
    return seen;
}

struct __attribute__((packed)) loose {
    int value;
};

// Hexagon faults on a word that is not aligned.
UNKNOWN static int misaligned(char *bytes, int rounds, int is_aligned) {
    int sum = ((struct loose *)bytes)->value;
    ((struct loose *)bytes)->value = rounds;
    bytes[1] = 1;
    do {
        if (is_aligned) sum += *(int *)bytes * rounds;
        sum ^= rounds;
    } while (--rounds);
    return sum;
}

__attribute__((const, weak)) int __absent(void);

UNKNOWN static int constant_call(int (*given)(void), int rounds) {
    int sum = 0;
    do {
        if (given) sum = 3 * sum + __absent();
        sum ^= rounds;
    } while (--rounds);
    return sum;
}

int main(int count, char **words) {
    printf("%d\n", constant_call(0, 9));
    char *cell = calloc(1, 32);
    printf("%d\n", misaligned(cell + count, 9, 0));
    printf("%g\n", out_of_a_loop(cell, (double *)cell, 9, 0));
}
