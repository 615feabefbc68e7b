// The intrinsics of SSE and SSE2, one or more of each shape.
// targets: x86_64
#include "digest.h"
#include <emmintrin.h>

#define NOTE(vector) { __typeof__(vector) it = vector; uint64_t words[2]; memcpy(words, &it, 16); note(words[0]); note(words[1]); }

NOINLINE static void integers(__m128i a, __m128i b, int count) {
    NOTE(_mm_packs_epi16(a, b)) NOTE(_mm_packus_epi16(a, b)) NOTE(_mm_avg_epu8(a, b)) NOTE(_mm_madd_epi16(a, b))
    NOTE(_mm_mulhi_epu16(a, b)) NOTE(_mm_sad_epu8(a, b)) NOTE(_mm_sll_epi64(a, b)) NOTE(_mm_srai_epi16(a, count))
    NOTE(_mm_slli_epi32(a, 7)) NOTE(_mm_adds_epu8(a, b)) NOTE(_mm_mul_epu32(a, b)) NOTE(_mm_unpacklo_epi8(a, b))
    NOTE(_mm_srli_si128(a, 3)) NOTE(_mm_min_epi16(a, b))
    NOTE(_mm_shufflehi_epi16(a, 0x1b)) NOTE(_mm_insert_epi16(a, count, 5)) NOTE(_mm_andnot_si128(a, b))
    __m128i masked = a;
    _mm_maskmoveu_si128(b, a, (char *)&masked);
    NOTE(masked)
    note(_mm_movemask_epi8(_mm_cmpeq_epi8(a, b)));
}

NOINLINE static void reals(__m128 a, __m128d b) {
    __m128 other = _mm_shuffle_ps(a, a, 0x1b);
    NOTE(_mm_min_ps(a, other)) NOTE(_mm_max_ss(a, other)) NOTE(_mm_cmplt_ss(a, other)) NOTE(_mm_cvtps_epi32(a))
    NOTE(_mm_cvtpd_ps(b)) NOTE(_mm_cvtsd_ss(a, b)) NOTE(_mm_sqrt_pd(_mm_mul_pd(b, b)))
    note(_mm_movemask_ps(a)); note(_mm_cvttsd_si64(b)); note(_mm_cvtss_si32(a));
    note(_mm_comilt_ss(a, other)); note(_mm_ucomineq_sd(b, _mm_setzero_pd()));
}

int main(void) {
    for (unsigned i = 3; i < COUNT(samples); i++) {
        __m128i a = _mm_loadu_si128((const __m128i *)&samples[i - 1]), b = _mm_set_epi64x(samples[i], samples[i - 3]);
        integers(a, b, i);
        reals(_mm_cvtepi32_ps(a), _mm_cvtepi32_pd(b));
    }
    _mm_pause(); _mm_lfence(); _mm_sfence(); _mm_clflush(samples);
    _mm_setcsr(_mm_getcsr() | 0x6000);
    note(_mm_getcsr() >> 6); note(__builtin_ia32_rdtsc() > 0);
    report("sse");
}
