// AVX-512, one or more of each shape. A processor without it runs nothing here, and the code is only verified.
// targets: x86_64
#include "digest.h"
#include <immintrin.h>

#define AVX512 __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,avx512cd"))) NOINLINE
#define NOTE(value) { __auto_type it = value; uint64_t words[8] = {0}; memcpy(words, &it, sizeof it); for (int i = 0; i < 8; i++) note(words[i]); }
#define UP (_MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC)

AVX512 static __m512i integers(__m512i a, __m512i b, __mmask16 some) {
    int table[32] = {3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3};
    __m512i indices = b & _mm512_set1_epi32(15);
    __mmask64 less = _mm512_cmplt_epu8_mask(a, b);
    NOTE(less) NOTE(_mm512_mask_add_epi8(a, less, a, b)) NOTE(_mm512_maskz_mullo_epi64(some, a, b)) NOTE(_kadd_mask16(some, less))
    NOTE(_mm512_ternarylogic_epi32(a, b, indices, 0x96)) NOTE(_mm512_rol_epi64(a, 9)) NOTE(_mm512_permutex2var_epi16(a, b, indices))
    NOTE(_mm512_mask_compress_epi32(b, some, a)) NOTE(_mm512_conflict_epi32(indices)) NOTE(_mm512_cvtsepi64_epi8(a))
    NOTE(_mm512_mask_i32gather_epi32(a, some, indices, table, 4)) NOTE(_mm512_maskz_expandloadu_epi32(some, table))
    NOTE(_mm512_movm_epi32(some)) NOTE(_mm512_kunpackb(some, less)) NOTE(_mm512_shuffle_i32x4(a, b, 0x4e))
    NOTE(_mm_mask_cmpgt_epi64_mask(some, _mm512_castsi512_si128(a), _mm512_extracti64x2_epi64(b, 3)))
    _mm512_mask_i32scatter_epi32(table, some, indices, a, 8);
    _mm512_mask_storeu_epi8(table, less, b);
    _mm512_mask_cvtusepi32_storeu_epi16(table + 5, some, a);
    NOTE(_mm512_loadu_si512(table))
    __asm__("vpaddd %1, %0, %0%{%2%}" : "+v"(a) : "v"(b), "Yk"(some));
    return a;
}

AVX512 static void reals(__m512 a, __m512d b, __mmask8 some) {
    __m128d low = _mm512_castpd512_pd128(b);
    NOTE(_mm512_div_round_ps(a, a + 3, UP)) NOTE(_mm512_mask_getmant_pd(b, some, b, 0, 0)) NOTE(_mm512_fmadd_round_pd(b, b, b, UP))
    NOTE(_mm512_cmp_ps_mask(a, a * a, _CMP_LT_OQ)) NOTE(_mm512_fpclass_pd_mask(b, 0x40)) NOTE(_mm512_cvt_roundpd_epi64(b, UP))
    NOTE(_mm_maskz_scalef_sd(some, low, (__m128d){2})) NOTE(_mm_cvt_roundsd_i32(low, UP)) NOTE(_mm512_cvtepu32_ps((__m512i)a))
    _mm512_stream_ps(&a, a / 7);
    _mm_stream_si32((int *)&b, some);
    NOTE(_mm512_reduce_add_ps(a)) NOTE(_mm512_mask_reduce_mul_pd(some, b))
}

// More vectors are live at once than there are registers.
AVX512 static __m512i crowd(__m512i seed) {
#define EIGHT(step, n) step(n##0) step(n##1) step(n##2) step(n##3) step(n##4) step(n##5) step(n##6) step(n##7)
#define FORTY(step) EIGHT(step, 1) EIGHT(step, 2) EIGHT(step, 3) EIGHT(step, 4) EIGHT(step, 5)
#define MAKE(n) __m512i v##n = seed * n;
#define STIR(n) seed = _mm512_rol_epi32(seed + v##n, 7), v##n ^= _mm512_castsi512_si128(seed)[1];
    FORTY(MAKE)
    for (int round = 0; round < 3; round++) { FORTY(STIR) }
    return seed;
}

AVX512 static void all(void) {
    for (unsigned i = 7; i < COUNT(samples); i++) {
        __m512i a = _mm512_loadu_si512(&samples[i - 7]), b = a * 0x9e3779b97f4a7c15u >> 3;
        NOTE(integers(a, b, b[2] >> 9)) NOTE(crowd(b))
        reals(_mm512_cvtepi32_ps(b & 0xfff00000fff) / 8, _mm512_cvtepi64_pd(b >> 40) / 7, b[1]);
    }
}

int main(void) {
    if (__builtin_cpu_supports("avx512vl")) all();
    report("avx512");
}
