//! The table. A heading gives a feature and a shape. Each row under it gives a name, the mnemonics of its encodings,
//! and the intrinsics that stand for it.

use super::Kind::{self, *};
use super::{Row, Shape};
use crate::opcode::Cond;
use crate::registers::{ALL_VECTORS, RAX, RCX, RDI, RDX, VECTORS, xmm};
use ir::{Effects, Features, Instruction};
use mir::Register;

const fn shape(results: &'static [Kind], sources: &'static [Kind]) -> Shape {
    Shape {
        results,
        sources,
        has_immediate: false,
        updates: false,
        commutes: false,
        is_scalar: false,
        is_reversed: false,
        is_narrow: false,
        writes_flags: false,
        clobbers: &[],
        effects: Effects::None,
    }
}

impl Shape {
    const fn imm(self) -> Shape {
        Shape { has_immediate: true, ..self }
    }

    const fn flags(self) -> Shape {
        Shape { writes_flags: true, ..self }
    }

    const fn scalar(self) -> Shape {
        Shape { is_scalar: true, ..self }
    }

    const fn narrow(self) -> Shape {
        Shape { is_narrow: true, ..self }
    }

    const fn updating(self) -> Shape {
        Shape { updates: true, ..self }
    }

    const fn clobbering(self, clobbers: &'static [Register]) -> Shape {
        Shape { clobbers, ..self }
    }

    const fn memory(self) -> Shape {
        Shape { effects: Effects::Memory, ..self }
    }

    const fn processor(self) -> Shape {
        Shape { effects: Effects::Processor, ..self }
    }
}

const UNARY: Shape = shape(&[Vector], &[Vector]);
const BINARY: Shape = shape(&[Vector], &[Vector, Vector]);
const COMMUTING: Shape = Shape { commutes: true, ..BINARY };
const REVERSED: Shape = Shape { is_reversed: true, ..BINARY };
const SCALAR: Shape = BINARY.scalar();
const TERNARY: Shape = shape(&[Vector], &[Vector, Vector, Vector]).updating();
const BLEND: Shape = shape(&[Vector], &[Vector, Vector, Selector]);
const OUT: Shape = shape(&[General], &[Vector]).scalar();
const IN: Shape = shape(&[Vector], &[General]).scalar();
const INSERT: Shape = shape(&[Vector], &[Vector, General]).scalar();
const BITS: Shape = shape(&[General], &[General]);
const TWO_BITS: Shape = shape(&[General], &[General, General]);
const COMPARE: Shape = shape(&[Mask], &[Vector, Vector]);
const LOAD: Shape = shape(&[Vector], &[Address]).memory();
const STORE: Shape = shape(&[], &[Address, Vector]).memory();
const CONTROL: Shape = shape(&[], &[]).processor();
const ON_MEMORY: Shape = shape(&[], &[Address]).memory();
const STATE: Shape = shape(&[], &[Address, Fixed(RDX), Fixed(RAX)]).memory();
const GATHER: Shape = shape(&[Vector], &[Vector, Address, Indices]).updating().imm().memory();

const ZERO: &[Kind] = &[Flag(Cond::EQUAL)];
const CARRY: &[Kind] = &[Flag(Cond::BELOW)];
const NEITHER: &[Kind] = &[Flag(Cond::ABOVE)];
const TWO: &[Kind] = &[Vector, Vector];
/// Two strings, each with its length.
const COUNTED: &[Kind] = &[Vector, Fixed(RAX), Vector, Fixed(RDX)];

const fn strings(results: &'static [Kind], sources: &'static [Kind]) -> Shape {
    let clobbers: &[Register] = if let [Flag(_)] = results { &[RCX] } else { &[] };
    shape(results, sources).imm().flags().scalar().clobbering(clobbers)
}

macro_rules! rows {
    ($($feature:ident, $shape:expr => $($name:ident($($mnemonic:ident)+) $($intrinsic:literal)*),+;)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum Name {
            $($($name,)+)*
        }

        pub static INSTRUCTIONS: &[Instruction] =
            &[$($(Instruction { name: stringify!($name), number: Name::$name as u16, effects: $shape.effects },)+)*];

        pub static ROWS: &[Row] = &[$($(Row {
            name: Name::$name,
            feature: Features::$feature,
            shape: $shape,
            mnemonics: &[$(iced_x86::Mnemonic::$mnemonic),+],
            intrinsics: &[$($intrinsic),*],
        },)+)*];
    };
}

// The text of selected machine IR gives a row by its position, so new rows go at the end.
rows! {
    BASELINE, COMMUTING =>
        Pand(Pand Vpand Vpandq Vandps), Por(Por Vpor Vporq Vorps), Pxor(Pxor Vpxor Vpxorq Vxorps),
        Paddb(Paddb Vpaddb), Paddw(Paddw Vpaddw), Paddd(Paddd Vpaddd), Paddq(Paddq Vpaddq),
        Paddsb(Paddsb Vpaddsb), Paddsw(Paddsw Vpaddsw), Paddusb(Paddusb Vpaddusb), Paddusw(Paddusw Vpaddusw),
        Pcmpeqb(Pcmpeqb Vpcmpeqb), Pcmpeqw(Pcmpeqw Vpcmpeqw), Pcmpeqd(Pcmpeqd Vpcmpeqd),
        Pmullw(Pmullw Vpmullw), Pmulhw(Pmulhw Vpmulhw) "pmulh.w", Pmulhuw(Pmulhuw Vpmulhuw) "pmulhu.w",
        Pmuludq(Pmuludq Vpmuludq), Pmaddwd(Pmaddwd Vpmaddwd) "pmadd.wd" "pmaddw.d", Psadbw(Psadbw Vpsadbw) "psad.bw",
        Pavgb(Pavgb Vpavgb) "pavg.b", Pavgw(Pavgw Vpavgw) "pavg.w",
        Pminub(Pminub Vpminub), Pmaxub(Pmaxub Vpmaxub), Pminsw(Pminsw Vpminsw), Pmaxsw(Pmaxsw Vpmaxsw),
        Addps(Addps Vaddps) "add.ps", Addpd(Addpd Vaddpd) "add.pd",
        Mulps(Mulps Vmulps) "mul.ps", Mulpd(Mulpd Vmulpd) "mul.pd";
    BASELINE, BINARY =>
        Pandn(Pandn Vpandn Vpandnq Vandnps),
        Psubb(Psubb Vpsubb), Psubw(Psubw Vpsubw), Psubd(Psubd Vpsubd), Psubq(Psubq Vpsubq),
        Psubsb(Psubsb Vpsubsb), Psubsw(Psubsw Vpsubsw), Psubusb(Psubusb Vpsubusb), Psubusw(Psubusw Vpsubusw),
        Pcmpgtb(Pcmpgtb Vpcmpgtb), Pcmpgtw(Pcmpgtw Vpcmpgtw), Pcmpgtd(Pcmpgtd Vpcmpgtd),
        Psllw(Psllw Vpsllw) "psll.w" "pslli.w", Pslld(Pslld Vpslld) "psll.d" "pslli.d",
        Psllq(Psllq Vpsllq) "psll.q" "pslli.q", Psrlw(Psrlw Vpsrlw) "psrl.w" "psrli.w",
        Psrld(Psrld Vpsrld) "psrl.d" "psrli.d", Psrlq(Psrlq Vpsrlq) "psrl.q" "psrli.q",
        Psraw(Psraw Vpsraw) "psra.w" "psrai.w", Psrad(Psrad Vpsrad) "psra.d" "psrai.d",
        Packsswb(Packsswb Vpacksswb) "packsswb", Packssdw(Packssdw Vpackssdw) "packssdw",
        Packuswb(Packuswb Vpackuswb) "packuswb",
        Punpcklbw(Punpcklbw Vpunpcklbw), Punpcklwd(Punpcklwd Vpunpcklwd),
        Punpckldq(Punpckldq Vpunpckldq Vunpcklps), Punpcklqdq(Punpcklqdq Vpunpcklqdq Vunpcklpd),
        Punpckhbw(Punpckhbw Vpunpckhbw), Punpckhwd(Punpckhwd Vpunpckhwd),
        Punpckhdq(Punpckhdq Vpunpckhdq Vunpckhps), Punpckhqdq(Punpckhqdq Vpunpckhqdq Vunpckhpd),
        Subps(Subps Vsubps) "sub.ps", Subpd(Subpd Vsubpd) "sub.pd",
        Divps(Divps Vdivps) "div.ps", Divpd(Divpd Vdivpd) "div.pd",
        Minps(Minps Vminps) "min.ps", Minpd(Minpd Vminpd) "min.pd",
        Maxps(Maxps Vmaxps) "max.ps", Maxpd(Maxpd Vmaxpd) "max.pd";
    BASELINE, BINARY.imm() => Cmpps(Cmpps Vcmpps) "cmp.ps", Cmppd(Cmppd Vcmppd) "cmp.pd", Shufps(Shufps Vshufps);
    BASELINE, SCALAR =>
        Minss(Minss Vminss) "min.ss" "mask.min.ss.round", Minsd(Minsd Vminsd) "min.sd" "mask.min.sd.round",
        Maxss(Maxss Vmaxss) "max.ss" "mask.max.ss.round", Maxsd(Maxsd Vmaxsd) "max.sd" "mask.max.sd.round";
    BASELINE, SCALAR.imm() => Cmpss(Cmpss Vcmpss) "cmp.ss", Cmpsd(Cmpsd Vcmpsd) "cmp.sd";
    BASELINE, SCALAR =>
        Cvtsd2ss(Cvtsd2ss Vcvtsd2ss) "cvtsd2ss" "mask.cvtsd2ss.round",
        Rcpss(Rcpss Vrcpss) "rcp.ss", Rsqrtss(Rsqrtss Vrsqrtss) "rsqrt.ss", Movss(Movss Vmovss), Movsd(Movsd Vmovsd);
    // A shift by an immediate ends in `i`.
    BASELINE, UNARY.imm() =>
        Psllwi(Psllw Vpsllw), Pslldi(Pslld Vpslld), Psllqi(Psllq Vpsllq), Pslldqi(Pslldq Vpslldq),
        Psrlwi(Psrlw Vpsrlw), Psrldi(Psrld Vpsrld), Psrlqi(Psrlq Vpsrlq), Psrldqi(Psrldq Vpsrldq),
        Psrawi(Psraw Vpsraw), Psradi(Psrad Vpsrad),
        Pshufd(Pshufd Vpshufd Vpermilps), Pshuflw(Pshuflw Vpshuflw), Pshufhw(Pshufhw Vpshufhw);
    BASELINE, UNARY =>
        Sqrtps(Sqrtps Vsqrtps) "sqrt.ps", Sqrtpd(Sqrtpd Vsqrtpd) "sqrt.pd",
        Rcpps(Rcpps Vrcpps) "rcp.ps", Rsqrtps(Rsqrtps Vrsqrtps) "rsqrt.ps",
        Cvtdq2ps(Cvtdq2ps Vcvtdq2ps), Cvtdq2pd(Cvtdq2pd Vcvtdq2pd), Cvtps2pd(Cvtps2pd Vcvtps2pd) "mask.cvtps2pd",
        Cvtpd2ps(Cvtpd2ps Vcvtpd2ps) "cvtpd2ps" "cvt.pd2.ps" "mask.cvtpd2ps",
        Cvtps2dq(Cvtps2dq Vcvtps2dq) "cvtps2dq" "cvt.ps2dq" "mask.cvtps2dq",
        Cvttps2dq(Cvttps2dq Vcvttps2dq) "cvttps2dq" "cvtt.ps2dq" "mask.cvttps2dq",
        Cvtpd2dq(Cvtpd2dq Vcvtpd2dq) "cvtpd2dq" "cvt.pd2dq" "mask.cvtpd2dq",
        Cvttpd2dq(Cvttpd2dq Vcvttpd2dq) "cvttpd2dq" "cvtt.pd2dq" "mask.cvttpd2dq";
    BASELINE, OUT => Outd(Movd Vmovd), Out64(Movq Vmovq);
    BASELINE, OUT.imm().narrow() => Pextrw(Pextrw Vpextrw);
    BASELINE, OUT.narrow() =>
        Movmskps(Movmskps Vmovmskps) "movmsk.ps", Movmskpd(Movmskpd Vmovmskpd) "movmsk.pd",
        Pmovmskb(Pmovmskb Vpmovmskb) "pmovmskb";
    BASELINE, OUT =>
        Cvtss2si(Cvtss2si Vcvtss2si) "cvtss2si" "vcvtss2si32", Cvtss2si64(Cvtss2si Vcvtss2si) "cvtss2si64" "vcvtss2si64",
        Cvtsd2si(Cvtsd2si Vcvtsd2si) "cvtsd2si" "vcvtsd2si32", Cvtsd2si64(Cvtsd2si Vcvtsd2si) "cvtsd2si64" "vcvtsd2si64",
        Cvttss2si(Cvttss2si Vcvttss2si) "cvttss2si", Cvttss2si64(Cvttss2si Vcvttss2si) "cvttss2si64",
        Cvttsd2si(Cvttsd2si Vcvttsd2si) "cvttsd2si", Cvttsd2si64(Cvttsd2si Vcvttsd2si) "cvttsd2si64";
    BASELINE, IN => Ind(Movd Vmovd), In64(Movq Vmovq);
    BASELINE, INSERT.imm().narrow() => Pinsrw(Pinsrw Vpinsrw);
    BASELINE, BINARY.imm() => Shufpd(Shufpd Vshufpd);
    BASELINE, SCALAR =>
        Addss(Addss Vaddss) "mask.add.ss.round", Addsd(Addsd Vaddsd) "mask.add.sd.round",
        Subss(Subss Vsubss) "mask.sub.ss.round", Subsd(Subsd Vsubsd) "mask.sub.sd.round",
        Mulss(Mulss Vmulss) "mask.mul.ss.round", Mulsd(Mulsd Vmulsd) "mask.mul.sd.round",
        Divss(Divss Vdivss) "mask.div.ss.round", Divsd(Divsd Vdivsd) "mask.div.sd.round",
        Sqrtss(Sqrtss Vsqrtss) "mask.sqrt.ss", Sqrtsd(Sqrtsd Vsqrtsd) "mask.sqrt.sd",
        Cvtss2sd(Cvtss2sd Vcvtss2sd) "mask.cvtss2sd.round";
    BASELINE, INSERT =>
        Cvtsi2ss(Cvtsi2ss Vcvtsi2ss) "cvtsi2ss32" "cvtsi2ss64", Cvtsi2sd(Cvtsi2sd Vcvtsi2sd) "cvtsi2sd64";
    BASELINE, shape(&[], &[Vector, Vector, Fixed(RDI)]).scalar().memory() =>
        Maskmovdqu(Maskmovdqu Vmaskmovdqu) "maskmov.dqu";

    // The processor's state.
    BASELINE, CONTROL =>
        Pause(Pause) "pause", Lfence(Lfence) "lfence", Sfence(Sfence) "sfence", Emms(Emms) "emms",
        Wbinvd(Wbinvd) "wbinvd";
    BASELINE, ON_MEMORY =>
        Clflush(Clflush) "clflush", Ldmxcsr(Ldmxcsr Vldmxcsr) "ldmxcsr", Stmxcsr(Stmxcsr Vstmxcsr) "stmxcsr",
        Fxsave(Fxsave) "fxsave", Fxsave64(Fxsave64) "fxsave64";
    BASELINE, ON_MEMORY.clobbering(&VECTORS) => Fxrstor(Fxrstor) "fxrstor", Fxrstor64(Fxrstor64) "fxrstor64";
    BASELINE, shape(&[Pair], &[]).processor() => Rdtsc(Rdtsc) "rdtsc";
    BASELINE, shape(&[Pair, Fixed(RCX)], &[]).processor() => Rdtscp(Rdtscp) "rdtscp";
    BASELINE, shape(&[Pair], &[Fixed(RCX)]).processor() => Rdpmc(Rdpmc) "rdpmc";
    XSAVE, shape(&[Pair], &[Fixed(RCX)]).processor() => Xgetbv(Xgetbv) "xgetbv";
    XSAVE, shape(&[], &[Fixed(RCX), Fixed(RDX), Fixed(RAX)]).processor() => Xsetbv(Xsetbv) "xsetbv";
    XSAVE, STATE => Xsave(Xsave) "xsave", Xsave64(Xsave64) "xsave64";
    XSAVE, STATE.clobbering(&ALL_VECTORS) => Xrstor(Xrstor) "xrstor", Xrstor64(Xrstor64) "xrstor64";
    XSAVEOPT, STATE => Xsaveopt(Xsaveopt) "xsaveopt", Xsaveopt64(Xsaveopt64) "xsaveopt64";
    XSAVEC, STATE => Xsavec(Xsavec) "xsavec", Xsavec64(Xsavec64) "xsavec64";
    XSAVES, STATE => Xsaves(Xsaves) "xsaves", Xsaves64(Xsaves64) "xsaves64";
    XSAVES, STATE.clobbering(&ALL_VECTORS) => Xrstors(Xrstors) "xrstors", Xrstors64(Xrstors64) "xrstors64";
    RDRND, shape(&[General, Flag(Cond::BELOW)], &[]).flags().processor() =>
        Rdrand(Rdrand) "rdrand.16" "rdrand.32" "rdrand.64";
    RDSEED, shape(&[General, Flag(Cond::BELOW)], &[]).flags().processor() =>
        Rdseed(Rdseed) "rdseed.16" "rdseed.32" "rdseed.64";
    RDPID, shape(&[General], &[]).processor() => Rdpid(Rdpid) "rdpid";
    FSGSBASE, shape(&[General], &[]).processor() =>
        Rdfsbase(Rdfsbase) "rdfsbase.32" "rdfsbase.64", Rdgsbase(Rdgsbase) "rdgsbase.32" "rdgsbase.64";
    FSGSBASE, shape(&[], &[General]).processor() =>
        Wrfsbase(Wrfsbase) "wrfsbase.32" "wrfsbase.64", Wrgsbase(Wrgsbase) "wrgsbase.32" "wrgsbase.64";
    CLFLUSHOPT, ON_MEMORY => Clflushopt(Clflushopt) "clflushopt";
    CLWB, ON_MEMORY => Clwb(Clwb) "clwb";

    // Bits of general registers.
    POPCNT, BITS.flags() => Popcnt(Popcnt);
    LZCNT, BITS.flags() => Lzcnt(Lzcnt);
    BMI, BITS.flags() => Tzcnt(Tzcnt), Blsi(Blsi), Blsmsk(Blsmsk), Blsr(Blsr);
    BMI, TWO_BITS.flags() => Andn(Andn), Bextr(Bextr) "bextr.32" "bextr.64";
    BMI2, TWO_BITS.flags() => Bzhi(Bzhi) "bzhi.32" "bzhi.64";
    BMI2, TWO_BITS =>
        Pdep(Pdep) "pdep.32" "pdep.64", Pext(Pext) "pext.32" "pext.64", Shlx(Shlx), Shrx(Shrx), Sarx(Sarx);
    BMI2, BITS.imm() => Rorx(Rorx);
    CRC32, TWO_BITS => Crc32(Crc32) "crc32.32.8" "crc32.32.16" "crc32.32.32" "crc32.64.64";

    SSE3, BINARY =>
        Addsubps(Addsubps Vaddsubps) "addsub.ps", Addsubpd(Addsubpd Vaddsubpd) "addsub.pd",
        Haddps(Haddps Vhaddps) "hadd.ps", Haddpd(Haddpd Vhaddpd) "hadd.pd",
        Hsubps(Hsubps Vhsubps) "hsub.ps", Hsubpd(Hsubpd Vhsubpd) "hsub.pd";
    SSE3, LOAD => Lddqu(Lddqu Vlddqu) "ldu.dq";
    SSE3, shape(&[], &[Fixed(RAX), Fixed(RCX), Fixed(RDX)]).memory() => Monitor(Monitor) "monitor";
    SSE3, shape(&[], &[Fixed(RCX), Fixed(RAX)]).processor() => Mwait(Mwait) "mwait";

    SSSE3, UNARY => Pabsb(Pabsb Vpabsb), Pabsw(Pabsw Vpabsw), Pabsd(Pabsd Vpabsd);
    SSSE3, BINARY =>
        Phaddw(Phaddw Vphaddw) "phadd.w", Phaddd(Phaddd Vphaddd) "phadd.d", Phaddsw(Phaddsw Vphaddsw) "phadd.sw",
        Phsubw(Phsubw Vphsubw) "phsub.w", Phsubd(Phsubd Vphsubd) "phsub.d", Phsubsw(Phsubsw Vphsubsw) "phsub.sw",
        Psignb(Psignb Vpsignb) "psign.b", Psignw(Psignw Vpsignw) "psign.w", Psignd(Psignd Vpsignd) "psign.d",
        Pmaddubsw(Pmaddubsw Vpmaddubsw) "pmadd.ub.sw" "pmaddubs.w", Pmulhrsw(Pmulhrsw Vpmulhrsw) "pmul.hr.sw",
        Pshufb(Pshufb Vpshufb) "pshuf.b";
    SSSE3, BINARY.imm() => Palignr(Palignr Vpalignr);

    SSE4_1, COMMUTING =>
        Pminsb(Pminsb Vpminsb), Pminsd(Pminsd Vpminsd), Pminuw(Pminuw Vpminuw), Pminud(Pminud Vpminud),
        Pmaxsb(Pmaxsb Vpmaxsb), Pmaxsd(Pmaxsd Vpmaxsd), Pmaxuw(Pmaxuw Vpmaxuw), Pmaxud(Pmaxud Vpmaxud),
        Pmulld(Pmulld Vpmulld), Pmuldq(Pmuldq Vpmuldq), Pcmpeqq(Pcmpeqq Vpcmpeqq);
    SSE4_1, BINARY => Packusdw(Packusdw Vpackusdw) "packusdw";
    SSE4_1, BINARY.imm() =>
        Pblendw(Pblendw Vpblendw), Blendps(Blendps Vpblendd Vblendps), Mpsadbw(Mpsadbw Vmpsadbw) "mpsadbw",
        Dpps(Dpps Vdpps) "dpps" "dp.ps", Dppd(Dppd Vdppd) "dppd";
    SSE4_1, BLEND =>
        Pblendvb(Pblendvb Vpblendvb) "pblendvb",
        Blendvps(Blendvps Vblendvps) "blendvps" "blendv.ps", Blendvpd(Blendvpd Vblendvpd) "blendvpd" "blendv.pd";
    SSE4_1, UNARY =>
        Phminposuw(Phminposuw Vphminposuw) "phminposuw",
        Pmovzxbw(Pmovzxbw Vpmovzxbw), Pmovzxbd(Pmovzxbd Vpmovzxbd), Pmovzxbq(Pmovzxbq Vpmovzxbq),
        Pmovzxwd(Pmovzxwd Vpmovzxwd), Pmovzxwq(Pmovzxwq Vpmovzxwq), Pmovzxdq(Pmovzxdq Vpmovzxdq),
        Pmovsxbw(Pmovsxbw Vpmovsxbw), Pmovsxbd(Pmovsxbd Vpmovsxbd), Pmovsxbq(Pmovsxbq Vpmovsxbq),
        Pmovsxwd(Pmovsxwd Vpmovsxwd), Pmovsxwq(Pmovsxwq Vpmovsxwq), Pmovsxdq(Pmovsxdq Vpmovsxdq);
    SSE4_1, UNARY.imm() => Roundps(Roundps Vroundps) "round.ps", Roundpd(Roundpd Vroundpd) "round.pd";
    SSE4_1, SCALAR.imm() =>
        Roundss(Roundss Vroundss) "round.ss", Roundsd(Roundsd Vroundsd) "round.sd",
        Insertps(Insertps Vinsertps) "insertps";
    SSE4_1, OUT.imm().narrow() => Pextrb(Pextrb Vpextrb);
    SSE4_1, OUT.imm() => Pextrd(Pextrd Vpextrd), Pextrq(Pextrq Vpextrq);
    SSE4_1, INSERT.imm().narrow() => Pinsrb(Pinsrb Vpinsrb);
    SSE4_1, INSERT.imm() => Pinsrd(Pinsrd Vpinsrd), Pinsrq(Pinsrq Vpinsrq);
    SSE4_1, shape(ZERO, TWO).flags() => PtestZero(Ptest Vptest) "ptestz";
    SSE4_1, shape(CARRY, TWO).flags() => PtestCarry(Ptest Vptest) "ptestc";
    SSE4_1, shape(NEITHER, TWO).flags() => PtestNeither(Ptest Vptest) "ptestnzc";

    SSE4_2, BINARY => Pcmpgtq(Pcmpgtq Vpcmpgtq);
    SSE4_2, strings(&[Fixed(xmm(0))], TWO) => Pcmpistrm(Pcmpistrm Vpcmpistrm) "pcmpistrm128";
    SSE4_2, strings(&[Fixed(RCX)], TWO) => Pcmpistri(Pcmpistri Vpcmpistri) "pcmpistri128";
    SSE4_2, strings(ZERO, TWO) => PcmpistrZero(Pcmpistri Vpcmpistri) "pcmpistriz128";
    SSE4_2, strings(CARRY, TWO) => PcmpistrCarry(Pcmpistri Vpcmpistri) "pcmpistric128";
    SSE4_2, strings(NEITHER, TWO) => PcmpistrNeither(Pcmpistri Vpcmpistri) "pcmpistria128";
    SSE4_2, strings(&[Flag(Cond::SIGN)], TWO) => PcmpistrSign(Pcmpistri Vpcmpistri) "pcmpistris128";
    SSE4_2, strings(&[Flag(Cond::OVERFLOW)], TWO) => PcmpistrOverflow(Pcmpistri Vpcmpistri) "pcmpistrio128";
    SSE4_2, strings(&[Fixed(xmm(0))], COUNTED) => Pcmpestrm(Pcmpestrm Vpcmpestrm) "pcmpestrm128";
    SSE4_2, strings(&[Fixed(RCX)], COUNTED) => Pcmpestri(Pcmpestri Vpcmpestri) "pcmpestri128";
    SSE4_2, strings(ZERO, COUNTED) => PcmpestrZero(Pcmpestri Vpcmpestri) "pcmpestriz128";
    SSE4_2, strings(CARRY, COUNTED) => PcmpestrCarry(Pcmpestri Vpcmpestri) "pcmpestric128";
    SSE4_2, strings(NEITHER, COUNTED) => PcmpestrNeither(Pcmpestri Vpcmpestri) "pcmpestria128";
    SSE4_2, strings(&[Flag(Cond::SIGN)], COUNTED) => PcmpestrSign(Pcmpestri Vpcmpestri) "pcmpestris128";
    SSE4_2, strings(&[Flag(Cond::OVERFLOW)], COUNTED) => PcmpestrOverflow(Pcmpestri Vpcmpestri) "pcmpestrio128";

    // Cryptography.
    AES, BINARY =>
        Aesenc(Aesenc Vaesenc) "aesenc", Aesenclast(Aesenclast Vaesenclast) "aesenclast",
        Aesdec(Aesdec Vaesdec) "aesdec", Aesdeclast(Aesdeclast Vaesdeclast) "aesdeclast";
    AES, UNARY => Aesimc(Aesimc Vaesimc) "aesimc";
    AES, UNARY.imm() => Aeskeygenassist(Aeskeygenassist Vaeskeygenassist) "aeskeygenassist";
    PCLMUL, BINARY.imm() => Pclmulqdq(Pclmulqdq Vpclmulqdq) "pclmulqdq";
    SHA, BINARY =>
        Sha1nexte(Sha1nexte) "sha1nexte", Sha1msg1(Sha1msg1) "sha1msg1", Sha1msg2(Sha1msg2) "sha1msg2",
        Sha256msg1(Sha256msg1) "sha256msg1", Sha256msg2(Sha256msg2) "sha256msg2";
    SHA, BINARY.imm() => Sha1rnds4(Sha1rnds4) "sha1rnds4";
    SHA, BLEND => Sha256rnds2(Sha256rnds2) "sha256rnds2";
    GFNI, COMMUTING => Gf2p8mulb(Gf2p8mulb Vgf2p8mulb) "vgf2p8mulb";
    GFNI, BINARY.imm() =>
        Gf2p8affineqb(Gf2p8affineqb Vgf2p8affineqb) "vgf2p8affineqb",
        Gf2p8affineinvqb(Gf2p8affineinvqb Vgf2p8affineinvqb) "vgf2p8affineinvqb";

    AVX, BINARY => Vpermilps(Vpermilps) "vpermilvar.ps", Vpermilpd(Vpermilpd) "vpermilvar.pd";
    AVX, UNARY.imm() => Vextract128(Vextracti128 Vextractf128 Vextracti32x4);
    AVX, BINARY.imm() => Vinsert128(Vinserti128 Vinsertf128 Vinserti32x4), Vperm2x128(Vperm2i128 Vperm2f128);
    AVX, shape(ZERO, TWO).flags() => VtestpsZero(Vtestps) "vtestz.ps", VtestpdZero(Vtestpd) "vtestz.pd";
    AVX, shape(CARRY, TWO).flags() => VtestpsCarry(Vtestps) "vtestc.ps", VtestpdCarry(Vtestpd) "vtestc.pd";
    AVX, shape(NEITHER, TWO).flags() => VtestpsNeither(Vtestps) "vtestnzc.ps", VtestpdNeither(Vtestpd) "vtestnzc.pd";
    AVX, shape(&[Vector], &[Address, Vector]).memory() =>
        Vmaskloadps(Vmaskmovps) "maskload.ps" "maskload.d", Vmaskloadpd(Vmaskmovpd) "maskload.pd" "maskload.q";
    AVX, shape(&[], &[Address, Vector, Vector]).memory() =>
        Vmaskstoreps(Vmaskmovps) "maskstore.ps" "maskstore.d", Vmaskstorepd(Vmaskmovpd) "maskstore.pd" "maskstore.q";
    AVX, CONTROL.clobbering(&VECTORS) => Vzeroupper(Vzeroupper) "vzeroupper", Vzeroall(Vzeroall) "vzeroall";
    F16C, UNARY => Vcvtph2ps(Vcvtph2ps) "mask.vcvtph2ps";
    F16C, UNARY.imm() => Vcvtps2ph(Vcvtps2ph) "vcvtps2ph" "mask.vcvtps2ph";
    // The addend comes first for 231, and last for 213.
    FMA, TERNARY =>
        Vfmadd231ps(Vfmadd231ps), Vfmadd231pd(Vfmadd231pd),
        Vfmadd213ps(Vfmadd213ps) "vfmadd.ps", Vfmadd213pd(Vfmadd213pd) "vfmadd.pd",
        Vfmaddsub213ps(Vfmaddsub213ps) "vfmaddsub.ps", Vfmaddsub213pd(Vfmaddsub213pd) "vfmaddsub.pd";
    FMA, TERNARY.scalar() => Vfmadd231ss(Vfmadd231ss), Vfmadd231sd(Vfmadd231sd);

    AVX2, BINARY =>
        Vpsllvd(Vpsllvd) "psllv.d", Vpsllvq(Vpsllvq) "psllv.q", Vpsrlvd(Vpsrlvd) "psrlv.d", Vpsrlvq(Vpsrlvq) "psrlv.q",
        Vpsravd(Vpsravd) "psrav.d";
    AVX2, REVERSED => Vpermd(Vpermd) "permd" "permvar.si", Vpermps(Vpermps) "permps" "permvar.sf";
    AVX2, UNARY.imm() => Vpermqi(Vpermq);
    AVX2, UNARY =>
        Vpbroadcastb(Vpbroadcastb), Vpbroadcastw(Vpbroadcastw), Vpbroadcastd(Vpbroadcastd), Vpbroadcastq(Vpbroadcastq);
    // The last source selects lanes, as a mask register does for those that end in `k`.
    AVX2, Shape { sources: &[Vector, Address, Indices, Vector], ..GATHER } =>
        Vpgatherdd(Vpgatherdd), Vpgatherdq(Vpgatherdq), Vpgatherqd(Vpgatherqd), Vpgatherqq(Vpgatherqq);
    // These come with AVX-VNNI and AVX-IFMA, or with the like extensions of AVX-512.
    AVX2, TERNARY =>
        Vpdpbusd(Vpdpbusd) "vpdpbusd", Vpdpbusds(Vpdpbusds) "vpdpbusds",
        Vpdpwssd(Vpdpwssd) "vpdpwssd", Vpdpwssds(Vpdpwssds) "vpdpwssds",
        Vpmadd52luq(Vpmadd52luq) "vpmadd52l.uq", Vpmadd52huq(Vpmadd52huq) "vpmadd52h.uq";

    AVX512F, shape(&[Mask], &[General]).scalar() => KmovwIn(Kmovw), KmovdIn(Kmovd), KmovqIn(Kmovq);
    AVX512F, shape(&[General], &[Mask]) => KmovwOut(Kmovw), KmovdOut(Kmovd), KmovqOut(Kmovq);
    AVX512F, COMPARE.imm() =>
        Vpcmpb(Vpcmpb), Vpcmpw(Vpcmpw), Vpcmpd(Vpcmpd), Vpcmpq(Vpcmpq),
        Vpcmpub(Vpcmpub), Vpcmpuw(Vpcmpuw), Vpcmpud(Vpcmpud), Vpcmpuq(Vpcmpuq),
        Vcmppsk(Vcmpps) "mask.cmp.ps", Vcmppdk(Vcmppd) "mask.cmp.pd";
    AVX512F, COMPARE.imm().scalar() =>
        Vcmpssk(Vcmpss) "mask.cmp.ss" "vcomi.ss", Vcmpsdk(Vcmpsd) "mask.cmp.sd" "vcomi.sd";
    AVX512F, COMPARE => Vptestmb(Vptestmb), Vptestmw(Vptestmw), Vptestmd(Vptestmd), Vptestmq(Vptestmq);
    AVX512F, UNARY =>
        Vmovdqu8(Vmovdqu8), Vmovdqu16(Vmovdqu16), Vmovdqu32(Vmovdqu32), Vmovdqu64(Vmovdqu64), Vpabsq(Vpabsq),
        Vpcompressd(Vpcompressd), Vpcompressq(Vpcompressq), Vpexpandd(Vpexpandd), Vpexpandq(Vpexpandq),
        Vrcp14ps(Vrcp14ps) "rcp14.ps", Vrcp14pd(Vrcp14pd) "rcp14.pd",
        Vrsqrt14ps(Vrsqrt14ps) "rsqrt14.ps", Vrsqrt14pd(Vrsqrt14pd) "rsqrt14.pd",
        Vgetexpps(Vgetexpps) "mask.getexp.ps", Vgetexppd(Vgetexppd) "mask.getexp.pd",
        Vcvtudq2ps(Vcvtudq2ps), Vcvtudq2pd(Vcvtudq2pd),
        Vcvtps2udq(Vcvtps2udq) "mask.cvtps2udq", Vcvttps2udq(Vcvttps2udq) "mask.cvttps2udq",
        Vcvtpd2udq(Vcvtpd2udq) "mask.cvtpd2udq", Vcvttpd2udq(Vcvttpd2udq) "mask.cvttpd2udq",
        Vpmovwb(Vpmovwb) "mask.pmov.wb", Vpmovswb(Vpmovswb) "mask.pmovs.wb", Vpmovuswb(Vpmovuswb) "mask.pmovus.wb",
        Vpmovdb(Vpmovdb) "mask.pmov.db", Vpmovsdb(Vpmovsdb) "mask.pmovs.db", Vpmovusdb(Vpmovusdb) "mask.pmovus.db",
        Vpmovdw(Vpmovdw) "mask.pmov.dw", Vpmovsdw(Vpmovsdw) "mask.pmovs.dw", Vpmovusdw(Vpmovusdw) "mask.pmovus.dw",
        Vpmovqb(Vpmovqb) "mask.pmov.qb", Vpmovsqb(Vpmovsqb) "mask.pmovs.qb", Vpmovusqb(Vpmovusqb) "mask.pmovus.qb",
        Vpmovqw(Vpmovqw) "mask.pmov.qw", Vpmovsqw(Vpmovsqw) "mask.pmovs.qw", Vpmovusqw(Vpmovusqw) "mask.pmovus.qw",
        Vpmovqd(Vpmovqd) "mask.pmov.qd", Vpmovsqd(Vpmovsqd) "mask.pmovs.qd", Vpmovusqd(Vpmovusqd) "mask.pmovus.qd";
    AVX512F, UNARY.imm() =>
        Vpsraqi(Vpsraq), Vproldi(Vprold), Vprolqi(Vprolq), Vextract256(Vextracti64x4),
        Vrndscaleps(Vrndscaleps) "mask.rndscale.ps", Vrndscalepd(Vrndscalepd) "mask.rndscale.pd",
        Vgetmantps(Vgetmantps) "mask.getmant.ps", Vgetmantpd(Vgetmantpd) "mask.getmant.pd";
    AVX512F, COMMUTING => Vpminsq(Vpminsq), Vpminuq(Vpminuq), Vpmaxsq(Vpmaxsq), Vpmaxuq(Vpmaxuq);
    AVX512F, BINARY =>
        Vpsraq(Vpsraq) "psra.q" "psrai.q", Vpsravq(Vpsravq) "psrav.q",
        Vprolvd(Vprolvd), Vprolvq(Vprolvq), Vprorvd(Vprorvd), Vprorvq(Vprorvq),
        Vscalefps(Vscalefps) "mask.scalef.ps", Vscalefpd(Vscalefpd) "mask.scalef.pd";
    AVX512F, REVERSED => Vpermq(Vpermq) "permvar.di", Vpermpd(Vpermpd) "permvar.df";
    AVX512F, BINARY.imm() => Vinsert256(Vinserti64x4), Vshufi64x2(Vshufi64x2);
    AVX512F, SCALAR =>
        Vrcp14ss(Vrcp14ss) "rcp14.ss", Vrcp14sd(Vrcp14sd) "rcp14.sd",
        Vrsqrt14ss(Vrsqrt14ss) "rsqrt14.ss", Vrsqrt14sd(Vrsqrt14sd) "rsqrt14.sd",
        Vgetexpss(Vgetexpss) "mask.getexp.ss", Vgetexpsd(Vgetexpsd) "mask.getexp.sd",
        Vscalefss(Vscalefss) "mask.scalef.ss", Vscalefsd(Vscalefsd) "mask.scalef.sd";
    AVX512F, SCALAR.imm() =>
        Vrndscaless(Vrndscaless) "mask.rndscale.ss", Vrndscalesd(Vrndscalesd) "mask.rndscale.sd",
        Vgetmantss(Vgetmantss) "mask.getmant.ss", Vgetmantsd(Vgetmantsd) "mask.getmant.sd";
    AVX512F, TERNARY =>
        Vpermt2d(Vpermt2d) "vpermi2var.d" "vpermi2var.ps", Vpermt2q(Vpermt2q) "vpermi2var.q" "vpermi2var.pd";
    AVX512F, TERNARY.imm() =>
        Vpternlogd(Vpternlogd) "pternlog.d" "pternlog.q",
        Vfixupimmps(Vfixupimmps) "mask.fixupimm.ps" "maskz.fixupimm.ps",
        Vfixupimmpd(Vfixupimmpd) "mask.fixupimm.pd" "maskz.fixupimm.pd";
    AVX512F, TERNARY.imm().scalar() =>
        Vfixupimmss(Vfixupimmss) "mask.fixupimm.ss" "maskz.fixupimm.ss",
        Vfixupimmsd(Vfixupimmsd) "mask.fixupimm.sd" "maskz.fixupimm.sd";
    AVX512F, OUT =>
        Vcvtss2usi(Vcvtss2usi) "vcvtss2usi32" "vcvtss2usi64", Vcvttss2usi(Vcvttss2usi) "cvttss2usi" "cvttss2usi64",
        Vcvtsd2usi(Vcvtsd2usi) "vcvtsd2usi32" "vcvtsd2usi64", Vcvttsd2usi(Vcvttsd2usi) "cvttsd2usi" "cvttsd2usi64";
    AVX512F, INSERT => Vcvtusi2ss(Vcvtusi2ss) "cvtusi2ss" "cvtusi642ss", Vcvtusi2sd(Vcvtusi2sd) "cvtusi642sd";
    AVX512F, LOAD =>
        Load8(Vmovdqu8), Load16(Vmovdqu16), Load32(Vmovdqu32), Load64(Vmovdqu64),
        LoadExpanding32(Vpexpandd), LoadExpanding64(Vpexpandq);
    AVX512F, STORE =>
        Store8(Vmovdqu8), Store16(Vmovdqu16), Store32(Vmovdqu32), Store64(Vmovdqu64),
        StoreCompressed32(Vpcompressd), StoreCompressed64(Vpcompressq),
        StoreWb(Vpmovwb) "mask.pmov.wb.mem", StoreSwb(Vpmovswb) "mask.pmovs.wb.mem", StoreUswb(Vpmovuswb) "mask.pmovus.wb.mem",
        StoreDb(Vpmovdb) "mask.pmov.db.mem", StoreSdb(Vpmovsdb) "mask.pmovs.db.mem", StoreUsdb(Vpmovusdb) "mask.pmovus.db.mem",
        StoreDw(Vpmovdw) "mask.pmov.dw.mem", StoreSdw(Vpmovsdw) "mask.pmovs.dw.mem", StoreUsdw(Vpmovusdw) "mask.pmovus.dw.mem",
        StoreQb(Vpmovqb) "mask.pmov.qb.mem", StoreSqb(Vpmovsqb) "mask.pmovs.qb.mem", StoreUsqb(Vpmovusqb) "mask.pmovus.qb.mem",
        StoreQw(Vpmovqw) "mask.pmov.qw.mem", StoreSqw(Vpmovsqw) "mask.pmovs.qw.mem", StoreUsqw(Vpmovusqw) "mask.pmovus.qw.mem",
        StoreQd(Vpmovqd) "mask.pmov.qd.mem", StoreSqd(Vpmovsqd) "mask.pmovs.qd.mem", StoreUsqd(Vpmovusqd) "mask.pmovus.qd.mem";
    AVX512F, GATHER =>
        Vpgatherddk(Vpgatherdd), Vpgatherdqk(Vpgatherdq), Vpgatherqdk(Vpgatherqd), Vpgatherqqk(Vpgatherqq);
    AVX512F, shape(&[], &[Address, Indices, Vector]).imm().memory() =>
        Vpscatterdd(Vpscatterdd), Vpscatterdq(Vpscatterdq), Vpscatterqd(Vpscatterqd), Vpscatterqq(Vpscatterqq);

    AVX512BW, BINARY => Vpsllvw(Vpsllvw) "psllv.w", Vpsrlvw(Vpsrlvw) "psrlv.w", Vpsravw(Vpsravw) "psrav.w";
    AVX512BW, BINARY.imm() => Vdbpsadbw(Vdbpsadbw) "dbpsadbw";
    AVX512BW, REVERSED => Vpermw(Vpermw) "permvar.hi";
    AVX512BW, TERNARY => Vpermt2w(Vpermt2w) "vpermi2var.hi";

    AVX512DQ, COMMUTING => Vpmullq(Vpmullq);
    AVX512DQ, UNARY =>
        Vcvtqq2ps(Vcvtqq2ps) "mask.cvtqq2ps", Vcvtuqq2ps(Vcvtuqq2ps) "mask.cvtuqq2ps",
        Vcvtqq2pd(Vcvtqq2pd), Vcvtuqq2pd(Vcvtuqq2pd),
        Vcvtps2qq(Vcvtps2qq) "mask.cvtps2qq", Vcvttps2qq(Vcvttps2qq) "mask.cvttps2qq",
        Vcvtpd2qq(Vcvtpd2qq) "mask.cvtpd2qq", Vcvttpd2qq(Vcvttpd2qq) "mask.cvttpd2qq",
        Vcvtps2uqq(Vcvtps2uqq) "mask.cvtps2uqq", Vcvttps2uqq(Vcvttps2uqq) "mask.cvttps2uqq",
        Vcvtpd2uqq(Vcvtpd2uqq) "mask.cvtpd2uqq", Vcvttpd2uqq(Vcvttpd2uqq) "mask.cvttpd2uqq";
    AVX512DQ, UNARY.imm() => Vreduceps(Vreduceps) "mask.reduce.ps", Vreducepd(Vreducepd) "mask.reduce.pd";
    AVX512DQ, BINARY.imm() => Vrangeps(Vrangeps) "mask.range.ps", Vrangepd(Vrangepd) "mask.range.pd";
    AVX512DQ, SCALAR.imm() =>
        Vreducess(Vreducess) "mask.reduce.ss", Vreducesd(Vreducesd) "mask.reduce.sd",
        Vrangess(Vrangess) "mask.range.ss", Vrangesd(Vrangesd) "mask.range.sd";
    AVX512DQ, shape(&[Mask], &[Vector]).imm().scalar() =>
        Vfpclassps(Vfpclassps) "fpclass.ps", Vfpclasspd(Vfpclasspd) "fpclass.pd",
        Vfpclassss(Vfpclassss) "mask.fpclass.ss", Vfpclasssd(Vfpclasssd) "mask.fpclass.sd";

    AVX512CD, UNARY =>
        Vpconflictd(Vpconflictd) "conflict.d", Vpconflictq(Vpconflictq) "conflict.q",
        Vplzcntd(Vplzcntd), Vplzcntq(Vplzcntq);
    AVX512CD, shape(&[Vector], &[Mask]) =>
        Vpbroadcastmw2d(Vpbroadcastmw2d) "broadcastmw", Vpbroadcastmb2q(Vpbroadcastmb2q) "broadcastmb";

    AVX512VBMI, REVERSED => Vpermb(Vpermb) "permvar.qi";
    AVX512VBMI, BINARY => Vpmultishiftqb(Vpmultishiftqb) "pmultishift.qb";
    AVX512VBMI, TERNARY => Vpermt2b(Vpermt2b) "vpermi2var.qi";
    AVX512VBMI2, UNARY =>
        Vpcompressb(Vpcompressb), Vpcompressw(Vpcompressw), Vpexpandb(Vpexpandb), Vpexpandw(Vpexpandw);
    AVX512VBMI2, LOAD => LoadExpanding8(Vpexpandb), LoadExpanding16(Vpexpandw);
    AVX512VBMI2, STORE => StoreCompressed8(Vpcompressb), StoreCompressed16(Vpcompressw);
    AVX512VBMI2, TERNARY =>
        Vpshldvw(Vpshldvw), Vpshldvd(Vpshldvd), Vpshldvq(Vpshldvq),
        Vpshrdvw(Vpshrdvw), Vpshrdvd(Vpshrdvd), Vpshrdvq(Vpshrdvq);
    AVX512BITALG, UNARY => Vpopcntb(Vpopcntb), Vpopcntw(Vpopcntw);
    AVX512BITALG, COMPARE => Vpshufbitqmb(Vpshufbitqmb) "vpshufbitqmb";
    AVX512VPOPCNTDQ, UNARY => Vpopcntd(Vpopcntd), Vpopcntq(Vpopcntq);

    FMA, TERNARY =>
        Vfmsub231ps(Vfmsub231ps), Vfnmadd231ps(Vfnmadd231ps), Vfnmsub231ps(Vfnmsub231ps),
        Vfmsub231pd(Vfmsub231pd), Vfnmadd231pd(Vfnmadd231pd), Vfnmsub231pd(Vfnmsub231pd);
    FMA, TERNARY.scalar() =>
        Vfmsub231ss(Vfmsub231ss), Vfnmadd231ss(Vfnmadd231ss), Vfnmsub231ss(Vfnmsub231ss),
        Vfmsub231sd(Vfmsub231sd), Vfnmadd231sd(Vfnmadd231sd), Vfnmsub231sd(Vfnmsub231sd);

    // Stores that pass the caches by.
    BASELINE, STORE => Movntdq(Movntdq Vmovntdq);
    BASELINE, shape(&[], &[Address, General]).memory() => Movnti(Movnti);

    // Only an intrinsic asks for these, and no pass moves them, so the front end's check of the feature is enough.
    BASELINE, CONTROL => Serialize(Serialize) "serialize", Xend(Xend) "xend";
    BASELINE, CONTROL.imm() => Xabort(Xabort) "xabort";
    BASELINE, shape(&[Flag(Cond::NOT_EQUAL)], &[]).flags().processor() => Xtest(Xtest) "xtest";
    BASELINE, shape(&[], &[General]).memory() => Umonitor(Umonitor) "umonitor";
    BASELINE, shape(CARRY, &[General, Fixed(RDX), Fixed(RAX)]).flags().narrow().processor() =>
        Umwait(Umwait) "umwait", Tpause(Tpause) "tpause";
}
