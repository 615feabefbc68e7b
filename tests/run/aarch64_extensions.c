// The extensions of AArch64, one or more of each shape.
// targets: aarch64
// flags: -march=armv8.2-a+crypto+sha3+dotprod+fp16
#include "digest.h"
#include <arm_acle.h>
#include <arm_fp16.h>
#include <arm_neon.h>

#define NOTE(value) { __auto_type it = value; uint64_t words[2] = {0}; memcpy(words, &it, sizeof it); note(words[0]); note(words[1]); }

NOINLINE static void integers(uint32x4_t a, uint32x4_t b, uint64_t word) {
    uint8x16_t bytes = (uint8x16_t)a, key = (uint8x16_t)b;
    uint64x2_t pair = (uint64x2_t)b;
    NOTE(__crc32b(a[0], word)) NOTE(__crc32cd(b[1], word)) NOTE(vaesmcq_u8(vaeseq_u8(bytes, key))) NOTE(vmull_p64(word, pair[1]))
    NOTE(vsha1cq_u32(a, vsha1h_u32(word), b)) NOTE(vsha256h2q_u32(a, b, a + b)) NOTE(vsha256su0q_u32(a, b))
    NOTE(veor3q_u32(a, b, a * b)) NOTE(vxarq_u64(pair, pair * pair, 11)) NOTE(vsha512hq_u64(pair, ~pair, (uint64x2_t)a))
    NOTE(vdotq_u32(a, bytes, key)) NOTE(vdot_laneq_s32((int32x2_t)word, vget_low_s8((int8x16_t)a), (int8x16_t)b, 3))
    NOTE(vqrdmlahq_s16((int16x8_t)a, (int16x8_t)b, (int16x8_t)(a + b))) NOTE(__cls(word))
    __yield();
    __dmb(11);
}

NOINLINE static void halves(float16x8_t a, float16x8_t b) {
    NOTE(a * b + a) NOTE(vfmsq_f16(a, a, b)) NOTE(vcgtq_f16(a, b)) NOTE(vrndnq_f16(a / b)) NOTE(vmaxvq_f16(a))
    NOTE(vcvtq_n_s16_f16(a, 2)) NOTE(vcvt_f32_f16(vget_high_f16(a))) NOTE(vsqrth_f16(b[3])) NOTE(vcvtah_s32_f16(a[1]))
}

#define ATOMICS(type) { type cell = a, expected = b; \
    note(__atomic_fetch_add(&cell, b, __ATOMIC_SEQ_CST)); note(__atomic_fetch_sub(&cell, 3, __ATOMIC_RELAXED)); \
    note(__atomic_fetch_and(&cell, b, __ATOMIC_ACQUIRE)); note(__atomic_fetch_or(&cell, a, __ATOMIC_RELEASE)); \
    note(__atomic_fetch_xor(&cell, b, __ATOMIC_SEQ_CST)); note(__atomic_exchange_n(&cell, a, __ATOMIC_SEQ_CST)); \
    for (int i = 0; i < 2; i++) note(__atomic_compare_exchange_n(&cell, &expected, 9, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)); \
    note(cell); }

NOINLINE static void atomics(uint64_t a, uint64_t b) { ATOMICS(int8_t) ATOMICS(uint16_t) ATOMICS(int32_t) ATOMICS(uint64_t) }

int main(void) {
    for (unsigned i = 1; i < COUNT(samples); i++) {
        uint32x4_t a = (uint32x4_t)(uint64x2_t){samples[i], samples[i - 1]}, b = a * 0x9e3779b9u + i;
        integers(a, b, samples[i]);
        halves(vcvtq_f16_s16((int16x8_t)a >> 8), vcvtq_f16_u16((uint16x8_t)b >> 12 | 1));
        atomics(samples[i], samples[i - 1]);
    }
    report("extensions");
}
