//! The vector instructions of SSE and SSE2, by name.

use iced_x86::Code::{self, *};

/// How an instruction takes its operands. Any of them may be followed by an immediate.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// Two vectors, of which it overwrites the first.
    Two,
    /// The same, in either order.
    Commuting,
    /// The same, and it reads only the second's first lane.
    Scalar,
    /// One vector, which it overwrites.
    InPlace,
    /// From one vector to another.
    One,
    /// From a vector to a general register.
    Out,
    /// From a general register to a vector.
    In,
    /// A vector, which it overwrites, and a general register.
    Insert,
}

pub struct Row {
    pub name: &'static str,
    pub code: Code,
    pub shape: Shape,
}

macro_rules! rows {
    ($($shape:ident: $($name:literal $code:ident),*;)*) => {
        pub const ROWS: &[Row] = &[$($(Row { name: $name, code: $code, shape: Shape::$shape },)*)*];
    };
}

// A shift by an immediate ends in `i`, and a form for a 64-bit register in `64`.
rows! {
    Commuting:
        "pand" Pand_xmm_xmmm128, "por" Por_xmm_xmmm128, "pxor" Pxor_xmm_xmmm128,
        "paddb" Paddb_xmm_xmmm128, "paddw" Paddw_xmm_xmmm128, "paddd" Paddd_xmm_xmmm128, "paddq" Paddq_xmm_xmmm128,
        "paddsb" Paddsb_xmm_xmmm128, "paddsw" Paddsw_xmm_xmmm128,
        "paddusb" Paddusb_xmm_xmmm128, "paddusw" Paddusw_xmm_xmmm128,
        "pcmpeqb" Pcmpeqb_xmm_xmmm128, "pcmpeqw" Pcmpeqw_xmm_xmmm128, "pcmpeqd" Pcmpeqd_xmm_xmmm128,
        "pmullw" Pmullw_xmm_xmmm128, "pmulhw" Pmulhw_xmm_xmmm128, "pmulhuw" Pmulhuw_xmm_xmmm128,
        "pmuludq" Pmuludq_xmm_xmmm128, "pmaddwd" Pmaddwd_xmm_xmmm128, "psadbw" Psadbw_xmm_xmmm128,
        "pavgb" Pavgb_xmm_xmmm128, "pavgw" Pavgw_xmm_xmmm128,
        "pminub" Pminub_xmm_xmmm128, "pmaxub" Pmaxub_xmm_xmmm128, "pminsw" Pminsw_xmm_xmmm128, "pmaxsw" Pmaxsw_xmm_xmmm128,
        "addps" Addps_xmm_xmmm128, "addpd" Addpd_xmm_xmmm128, "mulps" Mulps_xmm_xmmm128, "mulpd" Mulpd_xmm_xmmm128;
    Two:
        "pandn" Pandn_xmm_xmmm128,
        "psubb" Psubb_xmm_xmmm128, "psubw" Psubw_xmm_xmmm128, "psubd" Psubd_xmm_xmmm128, "psubq" Psubq_xmm_xmmm128,
        "psubsb" Psubsb_xmm_xmmm128, "psubsw" Psubsw_xmm_xmmm128,
        "psubusb" Psubusb_xmm_xmmm128, "psubusw" Psubusw_xmm_xmmm128,
        "pcmpgtb" Pcmpgtb_xmm_xmmm128, "pcmpgtw" Pcmpgtw_xmm_xmmm128, "pcmpgtd" Pcmpgtd_xmm_xmmm128,
        "psllw" Psllw_xmm_xmmm128, "pslld" Pslld_xmm_xmmm128, "psllq" Psllq_xmm_xmmm128,
        "psrlw" Psrlw_xmm_xmmm128, "psrld" Psrld_xmm_xmmm128, "psrlq" Psrlq_xmm_xmmm128,
        "psraw" Psraw_xmm_xmmm128, "psrad" Psrad_xmm_xmmm128,
        "packsswb" Packsswb_xmm_xmmm128, "packssdw" Packssdw_xmm_xmmm128, "packuswb" Packuswb_xmm_xmmm128,
        "punpcklbw" Punpcklbw_xmm_xmmm128, "punpcklwd" Punpcklwd_xmm_xmmm128,
        "punpckldq" Punpckldq_xmm_xmmm128, "punpcklqdq" Punpcklqdq_xmm_xmmm128,
        "punpckhbw" Punpckhbw_xmm_xmmm128, "punpckhwd" Punpckhwd_xmm_xmmm128,
        "punpckhdq" Punpckhdq_xmm_xmmm128, "punpckhqdq" Punpckhqdq_xmm_xmmm128,
        "subps" Subps_xmm_xmmm128, "subpd" Subpd_xmm_xmmm128, "divps" Divps_xmm_xmmm128, "divpd" Divpd_xmm_xmmm128,
        "minps" Minps_xmm_xmmm128, "minpd" Minpd_xmm_xmmm128, "maxps" Maxps_xmm_xmmm128, "maxpd" Maxpd_xmm_xmmm128,
        "cmpps" Cmpps_xmm_xmmm128_imm8, "cmppd" Cmppd_xmm_xmmm128_imm8, "shufps" Shufps_xmm_xmmm128_imm8;
    Scalar:
        "minss" Minss_xmm_xmmm32, "minsd" Minsd_xmm_xmmm64, "maxss" Maxss_xmm_xmmm32, "maxsd" Maxsd_xmm_xmmm64,
        "cmpss" Cmpss_xmm_xmmm32_imm8, "cmpsd" Cmpsd_xmm_xmmm64_imm8, "cvtsd2ss" Cvtsd2ss_xmm_xmmm64,
        "rcpss" Rcpss_xmm_xmmm32, "rsqrtss" Rsqrtss_xmm_xmmm32, "movss" Movss_xmm_xmmm32, "movsd" Movsd_xmm_xmmm64;
    InPlace:
        "psllwi" Psllw_xmm_imm8, "pslldi" Pslld_xmm_imm8, "psllqi" Psllq_xmm_imm8, "pslldqi" Pslldq_xmm_imm8,
        "psrlwi" Psrlw_xmm_imm8, "psrldi" Psrld_xmm_imm8, "psrlqi" Psrlq_xmm_imm8, "psrldqi" Psrldq_xmm_imm8,
        "psrawi" Psraw_xmm_imm8, "psradi" Psrad_xmm_imm8;
    One:
        "pshufd" Pshufd_xmm_xmmm128_imm8, "pshuflw" Pshuflw_xmm_xmmm128_imm8, "pshufhw" Pshufhw_xmm_xmmm128_imm8,
        "sqrtps" Sqrtps_xmm_xmmm128, "sqrtpd" Sqrtpd_xmm_xmmm128, "rcpps" Rcpps_xmm_xmmm128, "rsqrtps" Rsqrtps_xmm_xmmm128,
        "cvtdq2ps" Cvtdq2ps_xmm_xmmm128, "cvtdq2pd" Cvtdq2pd_xmm_xmmm64,
        "cvtps2pd" Cvtps2pd_xmm_xmmm64, "cvtpd2ps" Cvtpd2ps_xmm_xmmm128,
        "cvtps2dq" Cvtps2dq_xmm_xmmm128, "cvttps2dq" Cvttps2dq_xmm_xmmm128,
        "cvtpd2dq" Cvtpd2dq_xmm_xmmm128, "cvttpd2dq" Cvttpd2dq_xmm_xmmm128;
    Out:
        "outd" Movd_rm32_xmm, "out64" Movq_rm64_xmm, "pextrw" Pextrw_r32_xmm_imm8,
        "movmskps" Movmskps_r32_xmm, "movmskpd" Movmskpd_r32_xmm, "pmovmskb" Pmovmskb_r32_xmm,
        "cvtss2si" Cvtss2si_r32_xmmm32, "cvtss2si64" Cvtss2si_r64_xmmm32,
        "cvtsd2si" Cvtsd2si_r32_xmmm64, "cvtsd2si64" Cvtsd2si_r64_xmmm64,
        "cvttss2si" Cvttss2si_r32_xmmm32, "cvttss2si64" Cvttss2si_r64_xmmm32,
        "cvttsd2si" Cvttsd2si_r32_xmmm64, "cvttsd2si64" Cvttsd2si_r64_xmmm64;
    In: "ind" Movd_xmm_rm32, "in64" Movq_xmm_rm64;
    Insert: "pinsrw" Pinsrw_xmm_r32m16_imm8;
}

pub fn find(name: &str) -> Option<usize> {
    ROWS.iter().position(|row| row.name == name)
}

impl Row {
    pub fn has_immediate(&self) -> bool {
        self.shape == Shape::InPlace
            || matches!(self.name.as_bytes(), [b'c', b'm', b'p', ..] | [b'p', b's', b'h', ..])
            || ["shufps", "pextrw", "pinsrw"].contains(&self.name)
    }
}
