//! The extensions of an instruction set.

bitflags::bitflags! {
    /// What a function may use beyond its architecture's baseline. The names are LLVM's.
    #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
    pub struct Features: u64 {
        // x86-64
        const SSE3 = 1;
        const SSSE3 = 1 << 1;
        const SSE4_1 = 1 << 2;
        const SSE4_2 = 1 << 3;
        const CRC32 = 1 << 4;
        const POPCNT = 1 << 5;
        const LZCNT = 1 << 6;
        const BMI = 1 << 7;
        const BMI2 = 1 << 8;
        const PCLMUL = 1 << 9;
        const SHA = 1 << 10;
        const GFNI = 1 << 11;
        const AVX = 1 << 12;
        const AVX2 = 1 << 13;
        const FMA = 1 << 14;
        const F16C = 1 << 15;
        const VAES = 1 << 16;
        const VPCLMULQDQ = 1 << 17;
        const AVXVNNI = 1 << 18;
        const AVXIFMA = 1 << 19;
        const AVX512F = 1 << 20;
        const AVX512BW = 1 << 21;
        const AVX512DQ = 1 << 22;
        const AVX512VL = 1 << 23;
        const AVX512CD = 1 << 24;
        const AVX512IFMA = 1 << 25;
        const AVX512VBMI = 1 << 26;
        const AVX512VBMI2 = 1 << 27;
        const AVX512VNNI = 1 << 28;
        const AVX512BITALG = 1 << 29;
        const AVX512VPOPCNTDQ = 1 << 30;
        const XSAVE = 1 << 31;
        const RDRND = 1 << 32;
        const RDSEED = 1 << 33;
        const CX16 = 1 << 34;
        const XSAVEOPT = 1 << 35;
        const XSAVEC = 1 << 36;
        const XSAVES = 1 << 37;
        const FSGSBASE = 1 << 38;
        const RDPID = 1 << 39;
        const CLFLUSHOPT = 1 << 40;
        const CLWB = 1 << 41;

        // Both
        const AES = 1 << 48;

        // AArch64
        const LSE = 1 << 49;
        const CRC = 1 << 50;
        const SHA2 = 1 << 51;
        const SHA3 = 1 << 52;
        const DOTPROD = 1 << 53;
        const FULLFP16 = 1 << 54;
        const RDM = 1 << 55;
    }
}

impl Features {
    /// SSE2 on x86-64, and Armv8.0-A with NEON on AArch64.
    pub const BASELINE: Features = Features::empty();

    /// Those that a list such as `+sse4.1,-avx` turns on. Any other extension is one that Candor never uses.
    pub fn listed(list: &str) -> Features {
        let enabled = list.split(',').filter_map(|item| item.strip_prefix('+'));
        enabled.filter_map(|name| Features::from_name(&name.replace('.', "_").to_ascii_uppercase())).collect()
    }
}
