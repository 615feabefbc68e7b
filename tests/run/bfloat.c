// `__bf16` widens exactly, and narrows to the nearest value with ties to even, from a `double` too.
// levels: Og O2
// targets: x86_64 aarch64
// without clang: it calls a library function that older versions of libgcc lack
#include <stdint.h>

union bits { uint16_t bits; __bf16 value; };

__attribute__((noinline)) static __bf16 twice(__bf16 x) { return x + x; }

static uint16_t rounded(double x) { return (union bits){.value = x}.bits; }

int main(void) {
    for (unsigned bits = 0x80; bits < 0x7e80; bits += 7) {
        volatile union bits here = {bits}, next = {bits + 1};
        union { uint32_t bits; float value; } wide = {bits << 16};
        double middle = ((double)here.value + (double)next.value) / 2;
        if (here.value != wide.value || !(here.value < next.value) || (float)twice(-here.value) != -2 * wide.value)
            return 1;
        // A `float` cannot tell the last two from the middle.
        if (rounded(middle) != bits + bits % 2 || rounded(middle * (1 + 1e-12)) != bits + 1 || rounded(middle * (1 - 1e-12)) != bits)
            return 2;
    }
    volatile __bf16 nan = __builtin_nanf(""), seven = 7;
    return nan == nan || !__builtin_isnan(nan) || __builtin_isnan(seven) || __builtin_elementwise_abs(-seven) != 7 ||
           (int)seven != 7;
}
