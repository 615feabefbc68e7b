// The intrinsics of NEON, one or more of each shape.
// targets: aarch64
#include "digest.h"
#include <arm_acle.h>
#include <arm_neon.h>

#define NOTE(value) { __auto_type it = value; uint64_t words[8] = {0}; memcpy(words, &it, sizeof it); for (int i = 0; i < 8; i++) note(words[i]); }

NOINLINE static void integers(uint8x16_t a, int16x8_t b, int64_t scalar) {
    uint8x8_t low = vget_low_u8(a), high = vget_high_u8(a);
    int32x4_t wide = vmull_s16(vget_low_s16(b), vget_high_s16(b));
    NOTE(vqaddq_s16(b, b)) NOTE(vrhadd_u8(low, high)) NOTE(vabdl_u8(low, high)) NOTE(vpadalq_u8(vreinterpretq_u16_s16(b), a))
    NOTE(vqrshrun_n_s32(wide, 5)) NOTE(vqmovn_s16(b)) NOTE(vraddhn_s16(b, b)) NOTE(vsliq_n_u8(a, a, 3)) NOTE(vqshluq_n_s16(b, 2))
    NOTE(vrshlq_s16(b, vshrq_n_s16(b, 12))) NOTE(vqdmulhq_laneq_s16(b, b, 6)) NOTE(vbslq_u8(vtstq_u8(a, vrev32q_u8(a)), a, vcntq_u8(a)))
    NOTE(vaddlvq_s16(b)) NOTE(vmaxv_u8(low)) NOTE(vaddlv_s32(vget_low_s32(wide))) NOTE(vaddvq_s32(wide)) NOTE(vzip_u8(low, high))
    NOTE(vqaddd_s64(scalar, scalar)) NOTE(vqmovnd_s64(scalar)) NOTE(vqtbl2q_u8(((uint8x16x2_t){a, ~a}), a & 63)) NOTE(vtbx1_u8(low, high, low & 15))
}

NOINLINE static void reals(float32x4_t a, float64x2_t b) {
    float32x4_t other = vextq_f32(a, a, 1);
    NOTE(vfmsq_f32(a, a, other)) NOTE(vmaxq_f32(a, other)) NOTE(vrecpsq_f32(a, vrsqrteq_f32(vabsq_f32(other)))) NOTE(vcaleq_f32(a, other))
    NOTE(vcvtnq_s32_f32(a)) NOTE(vcvtq_n_u32_f32(a, 3)) NOTE(vrndnq_f64(b)) NOTE(vcvt_f32_f64(b)) NOTE(vaddvq_f32(a)) NOTE(vminvq_f64(b))
    NOTE(vcvtas_s32_f32(a[2])) NOTE(vmulq_laneq_f32(a, other, 3))
}

NOINLINE static void structures(const uint8_t *from) {
    uint8_t to[64] = {0};
    uint8x16x3_t pixels = vld3q_u8(from);
    uint16x8x4_t fours = vld4q_u16((const uint16_t *)from);
    NOTE(pixels) NOTE(fours) NOTE(vld2_u8(from)) NOTE(vld1q_u8_x2(from)) NOTE(vld3_dup_u8(from)) NOTE(vld3q_lane_u8(from + 7, pixels, 9))
    pixels.val[1] += 1, fours.val[2] += 1;
    vst4q_u16((uint16_t *)to, fours);
    NOTE(vld1q_u8_x4(to))
    vst3q_u8(to, pixels), vst3q_lane_u8(to + 50, pixels, 4);
    NOTE(vld1q_u8_x4(to))
}

int main(void) {
    for (unsigned i = 8; i < COUNT(samples); i++) {
        uint64x2_t a = vld1q_u64(&samples[i - 1]), b = {samples[i] * 0x0123456789abcdef, samples[i - 3]};
        integers(vreinterpretq_u8_u64(a), vreinterpretq_s16_u64(b), samples[i]);
        reals(vcvtq_f32_s32(vreinterpretq_s32_u64(b)) / 4096, vcvtq_f64_u64(a) / 8);
        structures((const uint8_t *)&samples[i - 8]);
    }
    __yield(), __dmb(11), __isb(15);
    report("neon");
}
