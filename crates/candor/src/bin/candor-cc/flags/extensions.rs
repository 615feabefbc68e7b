//! The flags that choose extensions of the instruction set. A program hears of an extension, from a flag that works
//! or from a macro, only if Candor has all its intrinsics.

use super::{Kind, Patterns};

/// Each is `-mNAME` or `-mno-NAME`.
const SUPPORTED: Patterns = Patterns(
    "sse3 ssse3 sse4 sse4.1 sse4.2 crc32 popcnt lzcnt bmi bmi2 adx movbe sahf prfchw aes pclmul sha gfni avx avx2 fma
     f16c vaes vpclmulqdq avxvnni avxifma avx512f avx512bw avx512dq avx512vl avx512cd avx512ifma avx512vbmi avx512vbmi2
     avx512vnni avx512bitalg avx512vpopcntdq evex512 xsave xsaveopt xsavec xsaves rdrnd rdseed rdpid fsgsbase
     clflushopt clwb rtm waitpkg serialize pku crc",
);

const MISSING: Patterns = Patterns(
    "sse4a avx* amx-* apx* fma4 xop tbm movdir* movrs sha512 sm3 sm4 kl widekl rdpru prefetchi cldemote clzero
     cmpccxadd enqcmd hreset invpcid lwp mwaitx pconfig ptwrite raoint sgx shstk tsxldtrk uintr
     usermsr wbnoinvd hvx* cabac",
);

/// What may follow a `+` in AArch64's `-march` and `-mcpu`, and would bring intrinsics that Candor lacks.
const MISSING_ON_AARCH64: Patterns = Patterns(
    "sve* ssve* sme* bf16 i8mm f32mm f64mm fp16fml fp8* lut faminmax sm4 rng memtag tme ls64 mops gcs d128 fcma jscvt",
);

/// A processor has extensions that nobody asked for by name. Without their macros, programs take other paths.
pub const MACROS_OF_MISSING_EXTENSIONS: &str =
    "-U__AMX_AVX512__ -U__AMX_BF16__ -U__AMX_COMPLEX__ -U__AMX_FP16__ -U__AMX_FP8__ -U__AMX_INT8__ -U__AMX_MOVRS__
     -U__AMX_TF32__ -U__AMX_TILE__ -U__AMX_TRANSPOSE__ -U__APX_F__ -U__AVX10_1__ -U__AVX10_1_512__ -U__AVX10_2__
     -U__AVX10_2_512__ -U__AVX512BF16__ -U__AVX512ER__ -U__AVX512FP16__ -U__AVX512PF__ -U__AVX512VP2INTERSECT__
     -U__AVXNECONVERT__ -U__AVXVNNIINT16__ -U__AVXVNNIINT8__ -U__CCMP__ -U__CLDEMOTE__ -U__CLZERO__ -U__CMPCCXADD__
     -U__EGPR__ -U__ENQCMD__ -U__FMA4__ -U__HRESET__ -U__INVPCID__ -U__KL__ -U__LWP__ -U__MOVDIR64B__ -U__MOVDIRI__
     -U__MOVRS__ -U__MWAITX__ -U__NDD__ -U__NF__ -U__PCONFIG__ -U__PPX__ -U__PREFETCHI__ -U__PTWRITE__
     -U__PUSH2POP2__ -U__RAOINT__ -U__RDPRU__ -U__SGX__ -U__SHA512__ -U__SHSTK__ -U__SM3__
     -U__SM4__ -U__SSE4A__ -U__TBM__ -U__TSXLDTRK__ -U__UINTR__ -U__USERMSR__ -U__WBNOINVD__
     -U__WIDEKL__ -U__XOP__ -U__ZU__ -U__ARM_BF16_FORMAT_ALTERNATIVE -U__ARM_FEATURE_BF16
     -U__ARM_FEATURE_BF16_SCALAR_ARITHMETIC -U__ARM_FEATURE_BF16_VECTOR_ARITHMETIC -U__ARM_FEATURE_COMPLEX
     -U__ARM_FEATURE_FAMINMAX -U__ARM_FEATURE_FP16_FML -U__ARM_FEATURE_FP8 -U__ARM_FEATURE_FP8DOT2
     -U__ARM_FEATURE_FP8DOT4 -U__ARM_FEATURE_FP8FMA -U__ARM_FEATURE_FRINT -U__ARM_FEATURE_GCS -U__ARM_FEATURE_JCVT
     -U__ARM_FEATURE_LOCALLY_STREAMING -U__ARM_FEATURE_LS64 -U__ARM_FEATURE_LUT -U__ARM_FEATURE_MATMUL_INT8
     -U__ARM_FEATURE_MEMORY_TAGGING -U__ARM_FEATURE_MOPS -U__ARM_FEATURE_RNG -U__ARM_FEATURE_SM3 -U__ARM_FEATURE_SM4
     -U__ARM_FEATURE_SME -U__ARM_FEATURE_SME2 -U__ARM_FEATURE_SVE -U__ARM_FEATURE_SVE2 -U__ARM_FEATURE_SVE2_AES
     -U__ARM_FEATURE_SVE2_BITPERM -U__ARM_FEATURE_SVE2_SHA3 -U__ARM_FEATURE_SVE2_SM4 -U__ARM_FEATURE_SVE2p1
     -U__ARM_FEATURE_SVE_BF16 -U__ARM_FEATURE_SVE_MATMUL_FP32 -U__ARM_FEATURE_SVE_MATMUL_FP64
     -U__ARM_FEATURE_SVE_MATMUL_INT8 -U__ARM_FEATURE_SVE_VECTOR_OPERATORS -U__ARM_FEATURE_SYSREG128
     -U__ARM_FEATURE_TME";

const LACKS_IT: Kind = Kind::Refused("Candor lacks the intrinsics of that extension");

/// `None` for a flag that is about something else.
pub fn kind(flag: &str) -> Option<Kind> {
    if Patterns("-march=* -mcpu=*").matches(flag) {
        let asks_for_missing = flag.split('+').skip(1).any(|name| MISSING_ON_AARCH64.matches(name));
        return Some(if asks_for_missing { LACKS_IT } else { Kind::Trusted });
    }
    match (flag.strip_prefix("-mno-"), flag.strip_prefix("-m")?) {
        (Some(name), _) | (None, name) if SUPPORTED.matches(name) => Some(Kind::Trusted),
        (Some(name), _) => MISSING.matches(name).then_some(Kind::Satisfied),
        (None, name) => MISSING.matches(name).then_some(LACKS_IT),
    }
}
