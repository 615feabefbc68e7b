// Under `FENV_ACCESS`, each operation rounds in the current mode and raises its exceptions where the source has it.
// targets: x86_64 aarch64
// levels: Og O2
#include "digest.h"
#include <fenv.h>
#include <math.h>
#pragma STDC FENV_ACCESS ON

static const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
static const double numbers[] = {0, 1, -3, 0.1, 2.5, 1e19, 1e300, 1e-300, INFINITY, NAN};

NOINLINE static void note_result(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    note(isnan(value) ? 1 : bits);
    note(fetestexcept(FE_ALL_EXCEPT));
    feclearexcept(FE_ALL_EXCEPT);
}

NOINLINE static void pair(double a, double b) {
    note_result(a + b), note_result(a - b), note_result(a * b), note_result(a / b);
    note_result(a < b), note_result(a == b), note_result(isless(a, b));
    note_result((long double)a / b);
    (void)(a / b);
    note_result(0);
}

NOINLINE static void single(double a, uint64_t whole) {
    note_result((float)a), note_result(sqrt(a)), note_result(rint(a)), note_result(nearbyint(a));
    note_result((int64_t)whole), note_result((float)whole), note_result(whole);
    if (isgreaterequal(a, 0) && isless(a, 1.8e19))
        note((uint64_t)a), note_result(0);
}

int main(void) {
    for (unsigned mode = 0; mode < COUNT(modes); mode++) {
        fesetround(modes[mode]);
        note_result(1.0 / 3), note_result(1.0f / 3);
        report("constants");
        for (unsigned i = 0; i < COUNT(numbers); i++)
            for (unsigned j = 0; j < COUNT(numbers); j++)
                pair(numbers[i], numbers[j]);
        report("pairs");
        for (unsigned i = 1; i < COUNT(samples); i++)
            single(numbers[i % COUNT(numbers)], samples[i]);
        report("singles");
    }
}
