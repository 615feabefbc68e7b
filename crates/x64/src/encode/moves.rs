//! Moves between registers of any bank, memory and immediates.

use super::forms::{Family, signed};
use super::operands::{Arg, Writer};
use crate::opcode::Width::{self, Quad};
use codegen::encode::Piece;
use iced_x86::Code::{self, *};

impl Writer<'_, '_> {
    /// Moves this many bytes between places of any kind but two in memory. More than eight means at least sixteen.
    pub fn transfer(&mut self, to: Arg, from: Arg, bytes: u32) {
        if to.is_mask() || from.is_mask() {
            return self.put(mask_move(to, from, bytes), &[to, from].map(|arg| arg.with_bytes(bytes.max(4))));
        } else if bytes > 16 || to.is_high_vector() || from.is_high_vector() {
            let piece = self.vector_move(to, from, bytes);
            return self.draft.append(piece);
        }
        let width = Width::holding(bytes);
        let by_size = |long, quad, all| {
            if bytes > 8 {
                all
            } else if width == Quad {
                quad
            } else {
                long
            }
        };
        let code = match (to, from) {
            _ if to.is_vector() && from.is_vector() => Movaps_xmm_xmmm128,
            (_, Arg::Mem(..)) if to.is_vector() => by_size(Movss_xmm_xmmm32, Movsd_xmm_xmmm64, Movups_xmm_xmmm128),
            (Arg::Mem(..), _) if from.is_vector() => by_size(Movss_xmmm32_xmm, Movsd_xmmm64_xmm, Movups_xmmm128_xmm),
            _ if to.is_vector() => by_size(Movd_xmm_rm32, Movq_xmm_rm64, Movq_xmm_rm64),
            _ if from.is_vector() => by_size(Movd_rm32_xmm, Movq_rm64_xmm, Movq_rm64_xmm),
            (Arg::Reg(_), Arg::Imm(value)) if width == Quad && i32::try_from(value).is_ok() => Mov_rm64_imm32,
            (Arg::Reg(_), Arg::Imm(_) | Arg::Linked(_)) => Family(Mov_r8_imm8, Mov_r16_imm16).at(width),
            (_, Arg::Imm(_)) => Family(Mov_rm8_imm8, Mov_rm16_imm16).at(width),
            (_, Arg::Mem(..)) => Family(Mov_r8_rm8, Mov_r16_rm16).at(width),
            _ => Family(Mov_rm8_r8, Mov_rm16_r16).at(width),
        };
        let from = if let Arg::Imm(value) = from { Arg::Imm(signed(value, width)) } else { from };
        self.put(code, &[to.with_width(width), from.with_width(width)]);
    }

    /// Between vector registers, or for a vector that is wide or in a high register, to or from memory.
    pub fn vector_move(&mut self, to: Arg, from: Arg, bytes: u32) -> Piece {
        let is_high = to.is_high_vector() || from.is_high_vector();
        // Without AVX-512VL, which a function may lack, a high register is named only at its full length.
        let ([between, load, store], length) = match bytes {
            ..=4 if is_high => ([EVEX_Vmovaps_zmm_k1z_zmmm512, EVEX_Vmovss_xmm_k1z_m32, EVEX_Vmovss_m32_k1_xmm], 16),
            5..=8 if is_high => ([EVEX_Vmovaps_zmm_k1z_zmmm512, EVEX_Vmovsd_xmm_k1z_m64, EVEX_Vmovsd_m64_k1_xmm], 16),
            9..=16 if is_high => {
                let store = EVEX_Vextracti32x4_xmmm128_k1z_zmm_imm8;
                ([EVEX_Vmovaps_zmm_k1z_zmmm512, EVEX_Vbroadcasti32x4_zmm_k1z_m128, store], 64)
            }
            17..=32 if is_high => {
                let store = EVEX_Vextracti64x4_ymmm256_k1z_zmm_imm8;
                ([EVEX_Vmovaps_zmm_k1z_zmmm512, EVEX_Vbroadcasti64x4_zmm_k1z_m256, store], 64)
            }
            ..=16 => ([Movaps_xmm_xmmm128, Movups_xmm_xmmm128, Movups_xmmm128_xmm], 16),
            17..=32 => ([VEX_Vmovaps_ymm_ymmm256, VEX_Vmovups_ymm_ymmm256, VEX_Vmovups_ymmm256_ymm], 32),
            _ => ([EVEX_Vmovaps_zmm_k1z_zmmm512, EVEX_Vmovups_zmm_k1z_zmmm512, EVEX_Vmovups_zmmm512_k1z_zmm], 64),
        };
        let (code, length) = match (to.is_memory(), from.is_memory()) {
            (true, _) => (store, length),
            (_, true) => (load, length),
            _ => (between, if is_high { 64 } else { length }),
        };
        let takes_part = to.is_memory() && length > bytes.max(16);
        let args = [to.with_bytes(length), from.with_bytes(length), Arg::Imm(0)];
        self.build(code, &args[..2 + usize::from(takes_part)], |_| {})
    }
}

/// Between a mask register and any other place but a vector register.
fn mask_move(to: Arg, from: Arg, bytes: u32) -> Code {
    let [load, store, into, out] = match bytes {
        ..=2 => [VEX_Kmovw_kr_km16, VEX_Kmovw_m16_kr, VEX_Kmovw_kr_r32, VEX_Kmovw_r32_kr],
        3..=4 => [VEX_Kmovd_kr_km32, VEX_Kmovd_m32_kr, VEX_Kmovd_kr_r32, VEX_Kmovd_r32_kr],
        _ => [VEX_Kmovq_kr_km64, VEX_Kmovq_m64_kr, VEX_Kmovq_kr_r64, VEX_Kmovq_r64_kr],
    };
    match to.is_mask() {
        true if from.is_mask() || from.is_memory() => load,
        true => into,
        false if to.is_memory() => store,
        false => out,
    }
}
