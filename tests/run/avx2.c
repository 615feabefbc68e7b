// AVX2, FMA and F16C in functions that ask for them, and vectors of 256 bits across calls to a peer's code.
// targets: x86_64
// flags: -mavx
// peer: peers/avx2.c
#include "digest.h"
#include <immintrin.h>
#include <math.h>

#define AVX2 __attribute__((target("avx2,fma,f16c")))
#define NOTE(value) { __auto_type it = value; uint64_t words[8] = {0}; memcpy(words, &it, sizeof it); for (int i = 0; i < 8; i++) note(words[i]); }

AVX2 __m256d weigh(__m256d, __m256d, __m256d, __m256d, __m256d, __m256d, __m256d, __m256d, int, __m256d);
AVX2 __m256d listed(int count, ...);
AVX2 __m256 summed(__m256 (*make)(float), float seed);

AVX2 static __m256 ramp(float seed) { return seed + (__m256){0, 1, 2, 3, 4, 5, 6, 7}; }

AVX2 NOINLINE static __m256i integers(__m256i a, __m256i b, int count) {
    int table[16] = {3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3};
    __m256i indices = b & _mm256_set1_epi32(15);
    NOTE(_mm256_shuffle_epi8(a, b)) NOTE(_mm256_permutevar8x32_epi32(a, b)) NOTE(_mm256_permute2x128_si256(a, b, 0x21))
    NOTE(_mm256_permute4x64_epi64(a, 0x93)) NOTE(_mm256_alignr_epi8(a, b, 3)) NOTE(_mm256_unpackhi_epi16(a, b))
    NOTE(_mm256_sllv_epi32(a, indices)) NOTE(_mm256_srai_epi16(a, count)) NOTE(_mm256_mul_epi32(a, b))
    NOTE(_mm256_cvtepu8_epi32(_mm256_extracti128_si256(a, 1))) NOTE(_mm256_movemask_epi8(_mm256_cmpgt_epi8(a, b)))
    NOTE(_mm256_i32gather_epi32(table, indices, 4)) NOTE(_mm256_mask_i32gather_epi32(indices, table, indices, a, 4))
    NOTE(_mm256_maskload_epi32(table, a)) NOTE(_mm256_insert_epi16(a, count, 11)) NOTE(_mm256_testc_si256(a, b))
    NOTE(_mm256_set1_epi32(table[count & 7])) NOTE(_mm256_set1_epi8(((char *)table)[count & 28]))
    NOTE(_mm256_cvtepi8_epi32(_mm_loadl_epi64((__m128i *)&table[count & 7]))) NOTE(__builtin_reduce_max((__v32qu)a))
    _mm256_zeroupper();
    _mm256_maskstore_epi32(table + 3, b, a);
    NOTE(_mm256_loadu_si256((__m256i *)table)) NOTE(count & 1 ? a : b) NOTE(a[count % 4])
    __asm__("vpaddw %1, %0, %0" : "+x"(a) : "x"(b));
    return a;
}

AVX2 NOINLINE static void reals(__m256 a, __m256d b) {
    NOTE(_mm256_fmadd_ps(a, a, a)) NOTE(_mm256_fmaddsub_pd(b, b, b)) NOTE(fma(b[0], b[3], 0.1)) NOTE(_mm256_floor_pd(b))
    NOTE(_mm256_cmp_ps(a, a * a, _CMP_NGE_UQ)) NOTE(_mm256_cvtph_ps(_mm256_cvtps_ph(a, 0))) NOTE(_mm256_cvtpd_ps(b))
    NOTE(weigh(b, b + 1, b + 2, b + 3, b + 4, b + 5, b + 6, b + 7, 3, b * b)) NOTE(summed(ramp, a[5]))
    NOTE(listed(2, b, 0.5, b * b, 0.25)) NOTE(_mm256_fnmadd_pd(b, b + 1, b + 2)) NOTE(_mm256_fmsub_ps(a, -a, a + 3))
    NOTE(fma(-b[0], b[1], b[2])) NOTE(sqrt(fabs(b[1])) + b[1]) NOTE(copysignf(a[2], -a[3]) * a[2]) NOTE(fmaf(-a[0], -a[1], -a[2]))
}

AVX2 static void all(void) {
    for (unsigned i = 3; i < COUNT(samples); i++) {
        __m256i a = _mm256_loadu_si256((__m256i *)&samples[i - 3]), b = a * 0x9e3779b97f4a7c15u >> 3;
        NOTE(integers(a, b, i))
        reals(_mm256_cvtepi32_ps(b & 0xfff00000fff) / 8, _mm256_cvtepi32_pd(_mm256_castsi256_si128(b)) / 64);
    }
}

__attribute__((target_clones("avx2", "default"))) int cloned(int a, int b) { return a * b + 1; }

int main(void) {
    all();
    note(cloned(6, 7));
    report("avx2");
}
