// The extensions of x86-64 that work on 128 bits and on general registers, one or more of each shape.
// targets: x86_64
// flags: -march=x86-64-v2 -maes -mpclmul -mbmi -mbmi2 -mlzcnt -madx -mxsave -mrdrnd
#include "digest.h"
#include <x86intrin.h>
#include <math.h>

#define NOTE(value) { __auto_type it = value; uint64_t words[2] = {0}; memcpy(words, &it, sizeof it); note(words[0]); note(words[1]); }

NOINLINE static void integers(__m128i a, __m128i b, int count) {
    NOTE(_mm_shuffle_epi8(a, b)) NOTE(_mm_alignr_epi8(a, b, 5)) NOTE(_mm_abs_epi16(a)) NOTE(_mm_hadds_epi16(a, b))
    NOTE(_mm_blendv_epi8(a, b, a ^ b)) NOTE(_mm_blend_epi16(a, b, 0x5a)) NOTE(_mm_mul_epi32(a, b)) NOTE(_mm_mullo_epi32(a, b))
    NOTE(_mm_cvtepi8_epi32(a)) NOTE(_mm_cvtepu16_epi64(a)) NOTE(_mm_min_epu32(a, b)) NOTE(_mm_cmpgt_epi64(a, b))
    NOTE(_mm_insert_epi8(a, count, 9)) NOTE(_mm_extract_epi32(b, 2)) NOTE(_mm_lddqu_si128(&a)) NOTE(_mm_mpsadbw_epu8(a, b, 3))
    NOTE(_mm_testz_si128(a, b)) NOTE(_mm_testnzc_si128(a, b)) NOTE(_mm_cmpistri(a, b, 4)) NOTE(_mm_cmpistrc(a, b, 8))
    NOTE(_mm_cmpestrm(a, count, b, 7, 0x40)) NOTE(_mm_aesenc_si128(a, b)) NOTE(_mm_aeskeygenassist_si128(a, 1))
    NOTE(_mm_clmulepi64_si128(a, b, 0x10)) NOTE(_mm_add_pi16(_mm_movepi64_pi64(a), _mm_movepi64_pi64(b)))
    __m64 low = _mm_movepi64_pi64(a), high;
    __asm__("pxor %%mm0, %%mm0; paddusb %2, %0; movq %3, %1; psubw %0, %1"
            : "+y"(low), "=&y"(high) : "y"(_mm_movepi64_pi64(b)), "y"(b[1]) : "mm0");
    NOTE(low) NOTE(high)
    _mm_empty();
}

NOINLINE static void reals(__m128 a, double b) {
    NOTE(_mm_round_ps(a, _MM_FROUND_TO_ZERO)) NOTE(_mm_dp_ps(a, a, 0x71)) NOTE(_mm_addsub_ps(a, a * a))
    NOTE(floor(b)) NOTE(ceilf(a[1])) NOTE(trunc(b)) NOTE(rint(b)) NOTE(nearbyint(b))
}

NOINLINE static void bits(uint64_t a, uint64_t b) {
    unsigned long long sum;
    unsigned count = b % 64;
    NOTE(_pdep_u64(a, b)) NOTE(_pext_u32(a, b)) NOTE(_bextr_u64(a, 3, count)) NOTE(_lzcnt_u32(a)) NOTE(_tzcnt_u64(a))
    NOTE(_mm_crc32_u8(a, b)) NOTE(_mm_crc32_u64(a, b)) NOTE(_addcarryx_u64(count, a, b, &sum)) NOTE(sum)
    NOTE(a << count) NOTE((int)a >> count / 2) NOTE(a >> 7 | a << 57) NOTE(~a & b) NOTE(a & (a - 1)) NOTE(b & -b)
    NOTE(a & ((1ul << count) - 1)) NOTE(__builtin_popcountl(a)) NOTE(__builtin_popcount((uint8_t)b))
}

NOINLINE static void processor(void) {
    unsigned core, random;
    uint64_t before = __rdtsc();
    _mm_pause();
    _mm_lfence();
    note(__rdtscp(&core) > before);
    note(_xgetbv(0) & 3);
    __writeeflags(__readeflags());
    note(__readeflags() & 2);
    while (!_rdrand32_step(&random)) {}
}

// Few processors have all these, so it is only compiled.
__attribute__((target("rtm,waitpkg,serialize,pku"))) int rare(int *cell, uint64_t until) {
    if (_xbegin() == _XBEGIN_STARTED) {
        if (*cell) _xabort(0xff);
        *cell = _xtest();
        _xend();
    }
    _umonitor(cell);
    _serialize();
    _wrpkru(_rdpkru_u32());
    return _umwait(1, until) + _tpause(0, until);
}

int main(void) {
    for (unsigned i = 1; i < COUNT(samples); i++) {
        uint64_t a = samples[i], b = samples[i * 7 % COUNT(samples)];
        integers((__m128i){a, b * b}, (__m128i){b, samples[i - 1]}, i % 17);
        reals((__m128){(int)a / 8.0f, i / -4.0f, 2.5f, (short)b}, (int)b / 4.0);
        bits(a, b);
    }
    processor();
    report("sse4");
}
