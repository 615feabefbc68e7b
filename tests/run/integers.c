// Every integer operation at every width, with operands in registers, in memory and as constants.
#include "digest.h"

#define ORDERS(a, b) ((a < b) | (a <= b) << 1 | (a == b) << 2 | (a != b) << 3 | (a > b) << 4 | (a >= b) << 5)
#define BRANCH(test) if (test) note(__COUNTER__); else note(0)

#define WITH_CONSTANT(T, U, k) \
    note((T)((U)a + (U)k)); note((T)((U)a * (U)k)); note((T)((U)k - (U)a)); note(a & (T)k); note(*p | (T)k); \
    note(a ^ (T)k); note(ORDERS(a, (T)k)); note(ORDERS(*p, (T)k)); BRANCH(a & (T)k); BRANCH(*p & (T)k); \
    BRANCH(*p > (T)k); if ((T)k > 0) { note(a / (T)k); note(a % (T)k); } \
    *(U *)q += (U)k; note(*q); *q ^= (T)k; note(*q);

// `W` is the unsigned type that the arithmetic is done in.
#define WIDTH(name, T, U, W, bits) \
    NOINLINE static void name##_pair(T a, T b, const T *p, T *q) { \
        unsigned n = (unsigned)b & (bits - 1); \
        note((T)((W)a + (W)*p)); note((T)((W)*p - (W)b)); note((T)((W)a * (W)*p)); note((T)-(W)a); note((T)~a); \
        note(a & b); note(a | *p); note(*p ^ b); note((T)((W)a << n)); note(a >> n); note(*p >> 3); \
        note((U)((W)(U)a << n | (U)a >> (-n & (bits - 1)))); note((U)((W)(U)a << 3 | (U)b >> (bits - 3))); \
        note((T)((W)a + (W)b * 4 + 9)); note(ORDERS(a, b)); note(ORDERS(a, *p)); \
        note(a < b ? a : b); note(a ? *p : 5); BRANCH(a & b); BRANCH((U)a >> n & 1); BRANCH((U)a & (W)1 << n); \
        BRANCH((T)((W)a - (W)b) < 0); BRANCH((T)(a & b) > 0); BRANCH((T)((W)a + 1) == 0); \
        note((T)((W)a + ((U)a < (U)b))); note((T)((W)b - ((U)b < (U)*q))); note((U)a >= (U)b ? (U)((W)a - (W)b) : 0); \
        note((uint64_t)((U)a >> 5 & 0x7f) << 4); \
        if (b != 0 && b != (T)-1) { note(a / b); note(a % b); } \
        *(U *)q -= (U)a; note(*q); *q &= b; note(*q); *q |= a; note(*q); *q >>= 2; note(*q); \
    } \
    NOINLINE static void name##_single(T a, const T *p, T *q) { \
        WITH_CONSTANT(T, W, 0) WITH_CONSTANT(T, W, 1) WITH_CONSTANT(T, W, -1) WITH_CONSTANT(T, W, 9) \
        WITH_CONSTANT(T, W, 40) WITH_CONSTANT(T, W, 128) WITH_CONSTANT(T, W, 255) WITH_CONSTANT(T, W, 0x4100) \
        WITH_CONSTANT(T, W, 0x80000000) WITH_CONSTANT(T, W, 0xffffffff) WITH_CONSTANT(T, W, 0x400000000) \
    } \
    static void name(void) { \
        for (unsigned i = 0; i < COUNT(samples); i++) { \
            union { T value; W room; } first = {.room = 0}, cell = {.room = 0}; \
            first.value = cell.value = (T)samples[i]; \
            name##_single(first.value, &first.value, &cell.value); \
            for (unsigned j = 0; j < COUNT(samples); j++) { \
                T second = (T)samples[j]; \
                name##_pair(first.value, second, &second, &cell.value); \
            } \
        } \
        report(#name); \
    }

WIDTH(i8, int8_t, uint8_t, unsigned, 8)
WIDTH(u16, uint16_t, uint16_t, unsigned, 16)
WIDTH(narrow8, unsigned _BitInt(8), unsigned _BitInt(8), unsigned _BitInt(8), 8)
WIDTH(narrow16, _BitInt(16), unsigned _BitInt(16), unsigned _BitInt(16), 16)
WIDTH(i32, int32_t, uint32_t, uint32_t, 32)
WIDTH(u32, uint32_t, uint32_t, uint32_t, 32)
WIDTH(i64, int64_t, uint64_t, uint64_t, 64)
WIDTH(u64, uint64_t, uint64_t, uint64_t, 64)

#define OVERFLOWS(T) { \
    T x = (T)a, y = (T)b, r; \
    note(__builtin_add_overflow(x, y, &r)); note(r); \
    BRANCH(__builtin_sub_overflow(x, y, &r)); note(r); \
    BRANCH(__builtin_mul_overflow(x, y, &r)); note(r); \
}

NOINLINE static void builtins(uint64_t a, uint64_t b) {
    OVERFLOWS(int8_t) OVERFLOWS(uint8_t) OVERFLOWS(int16_t) OVERFLOWS(uint16_t)
    OVERFLOWS(int32_t) OVERFLOWS(uint32_t) OVERFLOWS(int64_t) OVERFLOWS(uint64_t)
    note(__builtin_bswap16(a)); note(__builtin_bswap32(a)); note(__builtin_bswap64(a));
    note(__builtin_popcountll(a)); note(__builtin_ffs(a)); note(__builtin_ffsll(a));
    note(__builtin_rotateleft8(a, b)); note(__builtin_rotateright16(a, b)); note(__builtin_rotateright64(a, b));
    if (a) { note(__builtin_clzll(a)); note(__builtin_ctzll(a)); }
    if ((uint32_t)a) { note(__builtin_clz(a)); note(__builtin_ctz(a)); }
    if ((uint16_t)a) { note(__builtin_clzs(a)); note(__builtin_ctzs(a)); }
#ifdef __SIZEOF_INT128__
    unsigned __int128 product = (unsigned __int128)a * b;
    note(product); note(product >> 64); note((unsigned __int128)b * a >> 64); note((__int128)(int64_t)a * (int64_t)b >> 64);
#endif
}

int main(void) {
    i8(); u16(); narrow8(); narrow16(); i32(); u32(); i64(); u64();
    for (unsigned i = 0; i < COUNT(samples); i++)
        for (unsigned j = 0; j < COUNT(samples); j++)
            builtins(samples[i], samples[j]);
    report("builtins");
}
