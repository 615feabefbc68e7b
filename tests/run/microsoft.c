// Calls both ways under `ms_abi`, with variadic arguments and with the registers that it keeps.
// targets: x86_64
// peer: peers/microsoft.c
#include <stdio.h>

#define MS __attribute__((ms_abi))
struct big { long first, second, third; };

MS double peer_mixed(double a, long b, float c, short d, double e, int f);
MS double peer_total(int count, ...);
MS double peer_calls(long i, long j, double x, double y);

__attribute__((noinline)) static void overwrite(void) {
    __asm__ volatile("xor %%esi, %%esi; xor %%edi, %%edi; xorps %%xmm6, %%xmm6; xorps %%xmm7, %%xmm7"
                     ::: "rsi", "rdi", "xmm6", "xmm7");
}

MS struct big mixed(char a, double b, struct big c, float d, long e, double f) {
    overwrite();
    return (struct big){a + b + c.first, d + c.second, e * f + c.third};
}

MS double total(int count, ...) {
    __builtin_ms_va_list list;
    __builtin_ms_va_start(list, count);
    double sum = 0;
    while (count--) sum = 3 * sum + __builtin_va_arg(list, double);
    overwrite();
    return sum;
}

int main(void) {
    printf("%g %g %g\n", peer_mixed(1, 2, 3, 4, 5, 6), peer_total(5, 1.0, 2.0, 3.0, 4.0, 5.0), peer_calls(7, 8, 9, 10));
}
