// A clobber may name a register by any of its parts or aliases. Each function holds values in every register.
// targets: x86_64 aarch64
#include <stdio.h>

#define KEEPS(name, text, ...)                                                                                         \
    __attribute__((noinline)) double name(long a, long b, long c, long d, double x, double y) {                        \
        __asm__ volatile(text ::: __VA_ARGS__);                                                                        \
        return a + 3 * b + 5 * c + 7 * d + x * y;                                                                      \
    }

#ifdef __x86_64__
KEEPS(parts, "mov $0, %%ch; mov $0, %%dh; mov $0, %%sil; mov $0, %%di", "ch", "dh", "esi", "di")
KEEPS(wide, "xorps %%xmm0, %%xmm0; xorps %%xmm1, %%xmm1", "ymm0", "zmm1")
KEEPS(unused, "nop", "st", "st(1)", "mm2", "k1", "xmm20", "fpsr", "flags", "cc", "memory")

// The short path makes no call, but its statement needs more registers than those that are free to use.
__attribute__((noinline)) long crowded(long first) {
    long a, b, c, d, e, f, g, h, i, j;
    if (first == 0) return puts("none") + first;
    __asm__("mov %10, %0; mov $1, %9" : "=&r"(a), "=&r"(b), "=&r"(c), "=&r"(d), "=&r"(e), "=&r"(f), "=&r"(g), "=&r"(h),
            "=&r"(i), "=&r"(j) : "r"(first));
    return a + j;
}
#else
KEEPS(parts, "mov w0, #0; mov x1, #0; mov x2, #0; mov x29, #0; mov x30, #0", "w0", "r1", "x2", "fp", "lr")
KEEPS(wide, "movi v0.2d, #0; movi v1.2d, #0", "z0", "s1")
KEEPS(unused, "nop", "p1", "cc", "memory")
#endif

int main(void) {
#ifdef __x86_64__
    printf("%ld\n", crowded(41));
#endif
    double (*volatile all[])(long, long, long, long, double, double) = {parts, wide, unused};
    for (int i = 0; i < 3; i++)
        printf("%.1f\n", all[i](0x1111, 0x2222, 0x3333, 0x4444, 1.5, 3));
}
