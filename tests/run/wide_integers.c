// `_BitInt` of over 128 bits: arithmetic, shifts, comparisons, conversions, switches and the checked builtins.
// levels: Og O2
// targets: x86_64
#include "digest.h"

typedef unsigned _BitInt(200) Unsigned;
typedef _BitInt(200) Signed;

NOINLINE static void note_wide(Unsigned value) {
    for (int shift = 0; shift < 200; shift += 64)
        note(value >> shift);
}

NOINLINE static void note_double(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    note(bits);
}

NOINLINE static Unsigned sample(unsigned index) {
    Unsigned value = (Signed)(int64_t)samples[index % COUNT(samples)];
    return value << index * 37 % 190 ^ samples[index * 7 % COUNT(samples)] >> index % 3 * 31;
}

NOINLINE static void pair(Unsigned a, Unsigned b, unsigned amount) {
    Signed result;
    note_wide(a + b), note_wide(a - b), note_wide(a * b);
    note_wide(a << amount), note_wide((Signed)a >> amount);
    note(a < b), note((Signed)a <= (Signed)b), note(a == b);
    if (b != 0 && b != -1)
        note_wide(a % b), note_wide((Signed)a / (Signed)b);
    note(__builtin_sub_overflow((Signed)a, (Signed)b, &result)), note_wide(result);
}

NOINLINE static void single(Unsigned a) {
    unsigned __int128 sum;
    note(__builtin_popcountg(a)), note(__builtin_clzg(a, -1)), note(__builtin_ctzg(a, -1));
    note_double(a), note_double((Signed)a), note_wide((Signed)((double)(Signed)a / 3));
    note(__builtin_add_overflow((unsigned __int128)a, -3, &sum)), note(sum), note(sum >> 64);
    switch (a) {
    case 0: note(1); break;
    case (Unsigned)1 << 37 ^ 0: note(2); break;
    default: note(3);
    }
}

int main(void) {
    for (unsigned i = 0; i < 60; i++)
        for (unsigned j = 0; j < 60; j++)
            pair(sample(i), sample(j), (i * 60 + j) % 200);
    report("pairs");
    for (unsigned i = 0; i < 500; i++)
        single(sample(i));
    report("singles");
}
