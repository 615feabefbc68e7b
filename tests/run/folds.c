// levels: Og O2 Os
// What the optimiser can decide needs no definition to link against, and what it cannot decide stays right.
// without clang: unoptimised, it does not link
#include <limits.h>
#include <stdlib.h>

void impossible(void);

#define UNKNOWN __attribute__((noinline))

UNKNOWN static int decided(int amount, double x, double y) {
    if ((0 << amount) != 0 || (-1 >> amount) != -1) impossible();
    if (x > __builtin_nan("") || __builtin_fabs(x) < 0.0) impossible();
    if (x < y && y <= x) impossible();
    if ((x == y) & (x != y)) impossible();
    return x < y ? 1 : x >= y ? 2 : 3;
}

UNKNOWN static int by_least(int value) { return value / INT_MIN; }

UNKNOWN static int halves(int start) {
    int sum = 0;
    for (int i = start; i < 4; i++) sum += i / 2 + i % 4;
    return sum;
}

UNKNOWN static int is_separator(signed char c) { return c == ' ' || c == '\t' || c == ',' || c == -1 ? 7 : 9; }

// Inlining this into its recursive caller would overflow the stack.
static int measure(int depth) {
    volatile char buffer[400];
    buffer[depth % 400] = 1;
    return buffer[depth % 400];
}

static int descend(int depth) { return depth ? measure(depth) + descend(depth - 1) : 0; }

int main(void) {
    if (decided(3, 1, 2) != 1 || decided(3, 2, 2) != 2 || decided(3, __builtin_nan(""), 2) != 3) abort();
    if (by_least(INT_MIN) != 1 || by_least(INT_MAX) != 0 || halves(-5) != -5) abort();
    int separators = 0;
    for (int c = -128; c < 128; c++) separators += is_separator(c) == 7;
    return separators != 4 || descend(50000) != 50000;
}
