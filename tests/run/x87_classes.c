// The classes of every kind of x87 bit pattern, those that the processor no longer supports too, agree with its own.
// targets: x86_64
// without clang: it classes some of the unsupported patterns one way when it optimises, and another when not
int main(void) {
    static const unsigned short exponents[] = {0, 1, 0x3fff, 0x7fff, 0x8000, 0xc000, 0xffff};
    static const unsigned long fractions[] = {0, 1, 1ul << 62, 1ul << 63, 1ul << 63 | 1, 3ul << 62};
    for (int i = 0; i < 42; i++) {
        volatile union { struct { unsigned long fraction; unsigned short exponent; }; long double value; } number = {
            {fractions[i % 6], exponents[i / 6]}};
        long double x = number.value, size = __builtin_fabsl(x);
        int is_infinite = size == __builtin_infl(), is_finite = size < __builtin_infl();
        if (__builtin_isnan(x) != (x != x) || !!__builtin_isinf(x) != is_infinite || __builtin_isfinite(x) != is_finite
            || __builtin_isnormal(x) != (is_finite && size >= __LDBL_MIN__))
            return 1 + i;
    }
}
