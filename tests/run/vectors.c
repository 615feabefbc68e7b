// Vector operations over seeded lanes, and vectors that cross calls. Each line is one type's checksum.
#include "wide.h"
#include <stdint.h>
#include <stdio.h>

static uint64_t state = 7, sum;

static uint64_t next(void) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return state ^ state >> 29;
}

__attribute__((noinline)) static void mix(const void *start, size_t size) {
    for (const unsigned char *byte = start; size--; byte++) sum = (sum ^ *byte) * 1099511628211u + (sum >> 31);
}

#define MIX(expression) ({ __auto_type lanes = (expression); mix(&lanes, sizeof lanes); })

#define VECTOR(name, lane, count, operations)                                                                         \
    typedef lane name __attribute__((vector_size(count * sizeof(lane))));                                             \
    __attribute__((noinline)) name pass_##name(name a, double x, name b) { return x > 0 ? a - b : b; }                \
    static void try_##name(void) {                                                                                    \
        name a = {0}, b = {0}, carried = {1};                                                                         \
        for (int round = 0; round < 20; round++) {                                                                    \
            for (int i = 0; i < count; i++) a[i] = (int16_t)next() / 4, b[i] = next() % 7 + 1;                        \
            MIX(a + b), MIX(a / b), MIX(-a), MIX(a < b), MIX(a[next() % count]);                                      \
            MIX(__builtin_shufflevector(a, b, 1, count)), MIX(pass_##name(a, round % 3, b));                          \
            MIX((unsigned char __attribute__((vector_size(sizeof(name)))))a);                                         \
            MIX(__builtin_convertvector(a, double __attribute__((vector_size(8 * count)))));                          \
            operations;                                                                                               \
            carried = round & 1 ? carried + b : a;                                                                    \
        }                                                                                                             \
        volatile name stored = carried;                                                                               \
        MIX(stored + b);                                                                                              \
        printf(#name ": %016llx\n", (unsigned long long)sum);                                                         \
    }

#define INTEGERS MIX(a >> b), MIX(a % b), MIX(a & ~b), MIX(a * b)

VECTOR(bytes4, uint8_t, 4, INTEGERS)
VECTOR(shorts8, int16_t, 8, INTEGERS)
VECTOR(ints2, int32_t, 2, INTEGERS; MIX((int64_t)a))
VECTOR(longs4, int64_t, 4, INTEGERS)
VECTOR(floats2, float, 2, MIX((int64_t)a))
VECTOR(floats4, float, 4, MIX((unsigned __int128)a))
VECTOR(doubles2, double, 2, MIX(a * b))

int main(void) {
    try_bytes4(), try_shorts8(), try_ints2(), try_longs4(), try_floats2(), try_floats4(), try_doubles2();
}
