// The other side of calls that pass vectors of 256 bits.
#include <immintrin.h>
#include <stdarg.h>

#define AVX2 __attribute__((target("avx2")))

AVX2 __m256d weigh(__m256d a, __m256d b, __m256d c, __m256d d, __m256d e, __m256d f, __m256d g, __m256d h, int scale,
                   __m256d on_stack) {
    return a - b + c - d + e - f + g + h + on_stack * (double)scale;
}

AVX2 __m256 summed(__m256 (*make)(float), float seed) { return make(seed) + make(2 * seed); }

AVX2 __m256d listed(int count, ...) {
    va_list list;
    va_start(list, count);
    __m256d sum = {0};
    while (count--) sum += va_arg(list, __m256d), sum *= va_arg(list, double);
    va_end(list);
    return sum;
}
