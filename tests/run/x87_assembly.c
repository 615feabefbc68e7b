// Inline assembly with operands on the x87 stack. One value left there would overflow it within eight rounds.
// targets: x86_64
// levels: O0 Og O2
#include "digest.h"

NOINLINE static void operands(long double x, double y) {
    long double root = x, sine, cosine, rest = x, sum;
    float logarithm;
    long rounded;
    unsigned short status;
    _Bool is_below;
    __asm__("fsqrt" : "+t"(root));
    __asm__("fsincos" : "=u"(sine), "=t"(cosine) : "1"(x));
    __asm__("fprem; fnstsw %%ax" : "+t"(rest), "=a"(status) : "u"(y));
    __asm__("fyl2x" : "=t"(logarithm) : "0"(x), "u"(y) : "st(1)");
    __asm__("fistpll %0" : "=m"(rounded) : "t"(y) : "st");
    __asm__("fsub %2, %0; fmul %3, %0" : "=t"(sum) : "0"(x), "f"(y), "f"(3.5L));
    __asm__("fucomi %2, %1" : "=@ccb"(is_below) : "t"(x), "u"(y));
    printf("%La %La %La %La %a %ld %La %d\n", root, sine, cosine, rest, logarithm, rounded, sum, is_below);
}

int main(void) {
    for (int i = 1; i < 20; i++)
        operands(i * 1.25L, 20.5 - i);
}
