//! In a function that has AVX, scalar arithmetic and moves take the VEX encoding too: a processor stalls on a legacy
//! instruction while the upper half of any register is in use.

use super::operands::Arg;
use iced_x86::Code::{self, *};

/// The VEX form of a legacy instruction, and whether that takes its first source apart from its result.
pub fn form(legacy: Code) -> Option<(Code, bool)> {
    let moving = match legacy {
        Movaps_xmm_xmmm128 => VEX_Vmovaps_xmm_xmmm128,
        Movups_xmm_xmmm128 => VEX_Vmovups_xmm_xmmm128,
        Movups_xmmm128_xmm => VEX_Vmovups_xmmm128_xmm,
        Movss_xmm_xmmm32 => VEX_Vmovss_xmm_m32,
        Movss_xmmm32_xmm => VEX_Vmovss_m32_xmm,
        Movsd_xmm_xmmm64 => VEX_Vmovsd_xmm_m64,
        Movsd_xmmm64_xmm => VEX_Vmovsd_m64_xmm,
        Movd_xmm_rm32 => VEX_Vmovd_xmm_rm32,
        Movd_rm32_xmm => VEX_Vmovd_rm32_xmm,
        Movq_xmm_rm64 => VEX_Vmovq_xmm_rm64,
        Movq_rm64_xmm => VEX_Vmovq_rm64_xmm,
        Ucomiss_xmm_xmmm32 => VEX_Vucomiss_xmm_xmmm32,
        Ucomisd_xmm_xmmm64 => VEX_Vucomisd_xmm_xmmm64,
        Comiss_xmm_xmmm32 => VEX_Vcomiss_xmm_xmmm32,
        Comisd_xmm_xmmm64 => VEX_Vcomisd_xmm_xmmm64,
        Cvttss2si_r32_xmmm32 => VEX_Vcvttss2si_r32_xmmm32,
        Cvttss2si_r64_xmmm32 => VEX_Vcvttss2si_r64_xmmm32,
        Cvttsd2si_r32_xmmm64 => VEX_Vcvttsd2si_r32_xmmm64,
        Cvttsd2si_r64_xmmm64 => VEX_Vcvttsd2si_r64_xmmm64,
        Pextrw_r32_xmm_imm8 => VEX_Vpextrw_r32_xmm_imm8,
        _ => return computing(legacy).map(|code| (code, true)),
    };
    Some((moving, false))
}

fn computing(legacy: Code) -> Option<Code> {
    Some(match legacy {
        Addss_xmm_xmmm32 => VEX_Vaddss_xmm_xmm_xmmm32,
        Addsd_xmm_xmmm64 => VEX_Vaddsd_xmm_xmm_xmmm64,
        Subss_xmm_xmmm32 => VEX_Vsubss_xmm_xmm_xmmm32,
        Subsd_xmm_xmmm64 => VEX_Vsubsd_xmm_xmm_xmmm64,
        Mulss_xmm_xmmm32 => VEX_Vmulss_xmm_xmm_xmmm32,
        Mulsd_xmm_xmmm64 => VEX_Vmulsd_xmm_xmm_xmmm64,
        Divss_xmm_xmmm32 => VEX_Vdivss_xmm_xmm_xmmm32,
        Divsd_xmm_xmmm64 => VEX_Vdivsd_xmm_xmm_xmmm64,
        Sqrtss_xmm_xmmm32 => VEX_Vsqrtss_xmm_xmm_xmmm32,
        Sqrtsd_xmm_xmmm64 => VEX_Vsqrtsd_xmm_xmm_xmmm64,
        Minss_xmm_xmmm32 => VEX_Vminss_xmm_xmm_xmmm32,
        Minsd_xmm_xmmm64 => VEX_Vminsd_xmm_xmm_xmmm64,
        Maxss_xmm_xmmm32 => VEX_Vmaxss_xmm_xmm_xmmm32,
        Maxsd_xmm_xmmm64 => VEX_Vmaxsd_xmm_xmm_xmmm64,
        Cmpss_xmm_xmmm32_imm8 => VEX_Vcmpss_xmm_xmm_xmmm32_imm8,
        Cmpsd_xmm_xmmm64_imm8 => VEX_Vcmpsd_xmm_xmm_xmmm64_imm8,
        Cvtss2sd_xmm_xmmm32 => VEX_Vcvtss2sd_xmm_xmm_xmmm32,
        Cvtsd2ss_xmm_xmmm64 => VEX_Vcvtsd2ss_xmm_xmm_xmmm64,
        Cvtsi2ss_xmm_rm32 => VEX_Vcvtsi2ss_xmm_xmm_rm32,
        Cvtsi2ss_xmm_rm64 => VEX_Vcvtsi2ss_xmm_xmm_rm64,
        Cvtsi2sd_xmm_rm32 => VEX_Vcvtsi2sd_xmm_xmm_rm32,
        Cvtsi2sd_xmm_rm64 => VEX_Vcvtsi2sd_xmm_xmm_rm64,
        Andps_xmm_xmmm128 => VEX_Vandps_xmm_xmm_xmmm128,
        Andnps_xmm_xmmm128 => VEX_Vandnps_xmm_xmm_xmmm128,
        Orps_xmm_xmmm128 => VEX_Vorps_xmm_xmm_xmmm128,
        Xorps_xmm_xmmm128 => VEX_Vxorps_xmm_xmm_xmmm128,
        Pinsrw_xmm_r32m16_imm8 => VEX_Vpinsrw_xmm_xmm_r32m16_imm8,
        _ => return None,
    })
}

/// The short prefix can name a high register only in one field, so a move from one takes the form of a store. The
/// assembler chooses that too.
pub fn shortest(code: Code, args: &[Arg]) -> Code {
    match (code, args) {
        (_, [Arg::Reg(to), Arg::Reg(from)]) if to.number() >= 8 || from.number() < 8 => code,
        (VEX_Vmovaps_xmm_xmmm128, [_, Arg::Reg(_)]) => VEX_Vmovaps_xmmm128_xmm,
        (VEX_Vmovaps_ymm_ymmm256, [_, Arg::Reg(_)]) => VEX_Vmovaps_ymmm256_ymm,
        _ => code,
    }
}
