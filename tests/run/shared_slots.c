// levels: O2 Os
// Arrays that are never live together share stack, and those that are do not.
#include <stdio.h>
#include <string.h>

#define UNKNOWN __attribute__((noinline))
#define SIZE 400

static char *lowest, *highest;

UNKNOWN static void fill(char *bytes, int value) {
    memset(bytes, value, SIZE);
    if (!lowest || bytes < lowest) lowest = bytes;
    if (bytes > highest) highest = bytes;
}

UNKNOWN static int sum(const char *bytes) {
    int total = 0;
    for (int index = 0; index < SIZE; index++) total += bytes[index];
    return total;
}

#define CASE(number) case number: { char bytes[SIZE]; fill(bytes, number); total += sum(bytes); break; }

UNKNOWN static int cases(int count) {
    int total = 0;
    for (int number = 0; number < count; number++)
        switch (number) { CASE(0) CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) }
    return total;
}

__attribute__((always_inline)) static inline int around(int value, int (*inner)(int)) {
    char bytes[SIZE];
    fill(bytes, value);
    int total = inner ? inner(value + 1) : 0;
    return total + sum(bytes);
}

__attribute__((always_inline)) static inline int innermost(int value) { return around(value, 0); }

UNKNOWN static int calls(int value) { return innermost(value) + innermost(value + 1) + innermost(value + 2); }

UNKNOWN static int nested_calls(int value) { return around(value, innermost) + around(value + 4, innermost); }

// The only way out of `outer`'s scope comes before `inner` in the text.
UNKNOWN static int leaves_early(int rounds) {
    int total = 0;
    {
        char outer[SIZE];
        fill(outer, 3);
        for (;;) {
            if (!rounds--) goto out;
            char inner[SIZE];
            fill(inner, 5);
            total += sum(outer) - sum(inner);
        }
    }
out:
    return total;
}

static void release(int *counter) { printf("released %d\n", *counter); }

// Clean-up code with work to do is mixed with that which only ends lifetimes.
UNKNOWN static int exits(int way) {
    for (int round = 0; round < 3; round++) {
        char first[SIZE];
        fill(first, round);
        if (way == 0) continue;
        {
            __attribute__((cleanup(release))) int counter = way;
            char second[SIZE];
            fill(second, 9);
            if (way == 1) break;
            if (way == 2) return sum(first) + sum(second);
            if (way == 3) goto out;
        }
        char third[SIZE];
        fill(third, 7);
        if (round) return sum(first) + sum(third);
    }
    return -1;
out:
    return -2;
}

int main(int count, char **words) {
    printf("%d\n", cases(5 + count));
    long spread = highest - lowest;
    lowest = highest = 0;
    printf("%d\n", calls(count));
    spread += highest - lowest;
    printf("%d %d\n", nested_calls(count), leaves_early(count + 1));
    for (int way = 0; way < 5; way++) printf("%d\n", exits(way));
#ifdef __CANDOR__
    return spread != 0;
#endif
}
