// Arithmetic, comparisons and conversions of each floating-point type, at the edges of their ranges.
#include "digest.h"
#include <float.h>
#include <math.h>

static const long double values[] = {
    0.0, -0.0, 1, -1.5, 0.1L, 255, 3e9, -2147483648.0, 0x1p63L, 0x1.8p63L, 1e-40, 1e300, INFINITY, -INFINITY, NAN,
};

// The machine chooses the sign of a NaN.
NOINLINE static void note_float(long double value) {
    uint64_t words[2] = {0};
    if (value == value) memcpy(words, &value, LDBL_MANT_DIG == 64 ? 10 : sizeof value);
    note(words[0]); note(words[1]);
}

#define TEST(test) note(test); note_float((test) ? a : b); note_float((test) ? b : *p + 1); note((test) ? 3 : n); if (test) note(__COUNTER__);

#define FLOAT(name, T, suffix) \
    NOINLINE static void name##_pair(T a, T b, const T *p, int n) { \
        note_float(a + *p); note_float(a - b); note_float(*p * 2.5f); note_float(a / b); note_float(3 - a); \
        note_float(-a); note_float(fabs##suffix(a)); note_float(copysign##suffix(a, b)); \
        note_float(sqrt##suffix(fabs##suffix(a))); note_float((float)a); note_float((double)*p); \
        TEST(a < b) TEST(a <= b) TEST(a == *p) TEST(a != b) TEST(a > b) TEST(b >= a) TEST(!(a < b)) TEST(a == 0) \
        TEST(isunordered(a, b)) TEST(islessgreater(a, b)) TEST(!islessgreater(a, b)) TEST(b < a) \
        if (a > -1 && a < 256) note((uint8_t)a); \
        if (a > -1 && a < 0x1p32) note((uint32_t)a); \
        if (a > -1 && a < 0x1p64) note((uint64_t)a); \
        if (a > -3e4 && a < 3e4) note((int16_t)a); \
        if (a >= -0x1p31 && a < 0x1p31) note((int32_t)a); \
        if (a >= -0x1p63 && a < 0x1p63) note((int64_t)a); \
    } \
    NOINLINE static void name##_from(uint64_t n) { \
        note_float((T)n); note_float((T)(int64_t)n); note_float((T)(uint32_t)n); note_float((T)(int32_t)n); \
        note_float((T)(uint16_t)n); note_float((T)(int8_t)n); note_float((T)(n > 100)); \
    } \
    static void name(void) { \
        for (unsigned i = 0; i < COUNT(values); i++) \
            for (unsigned j = 0; j < COUNT(values); j++) { \
                T second = values[j]; \
                name##_pair(values[i], second, &second, j); \
            } \
        for (unsigned i = 0; i < COUNT(samples); i++) name##_from(samples[i]); \
        name##_from(0x8000008000000001); name##_from(0x8000000000000401); \
        report(#name); \
    }

FLOAT(single, float, f)
FLOAT(twice, double, )
FLOAT(extended, long double, l)

NOINLINE static double address_as_double(void) {
    union { const void *address; double bits; } both = {values};
    return both.bits;
}

int main(void) {
    single(); twice(); extended();
    union { double bits; const void *address; } both = {address_as_double()};
    return both.address != values;
}
