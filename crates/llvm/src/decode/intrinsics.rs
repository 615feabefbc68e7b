//! The names of intrinsics, and of the library functions that some of them become.

use ir::Arch;

/// An intrinsic's name without `llvm.`, and without the types that follow it.
pub fn stem(name: &[u8]) -> &str {
    let name = name.strip_prefix(b"llvm.").and_then(|name| str::from_utf8(name).ok()).unwrap_or_default();
    let is_type =
        |part: &str| matches!(part.as_bytes(), [b'i' | b'f' | b'p' | b'v', b'0'..=b'9', ..]) || part == "bf16";
    name.match_indices('.').find(|&(dot, _)| is_type(&name[dot + 1..])).map_or(name, |(dot, _)| &name[..dot])
}

/// How the names of strict floating point's operations start.
pub const CONSTRAINED: &str = "experimental.constrained.";

/// Whether the intrinsic reads or writes at the addresses that it takes.
pub fn accesses_memory(name: &[u8]) -> bool {
    [&b"llvm.mem"[..], b"llvm.masked.", b"llvm.prefetch"].iter().any(|start| name.starts_with(start))
}

/// The width in an intrinsic's name, if it works on integers of over 128 bits.
pub fn wide_integers(name: &[u8]) -> Option<u32> {
    let digits = str::from_utf8(name).ok()?.rsplit_once(".i")?.1;
    digits.parse().ok().filter(|&bits| bits > 128 && u64::from(bits) <= crate::limits::INTEGER_BITS)
}

/// Those that <math.h> has under the same name.
const MATHS: &str = "acos asin atan atan2 cos cosh exp exp10 exp2 fma frexp ldexp llrint llround log log10 log2 lrint \
                     lround modf nearbyint pow roundeven sin sincos sinh tan tanh";

/// The function that does the work of an intrinsic, for one lane.
pub fn library_function(intrinsic: &[u8], arch: Arch) -> Option<String> {
    let whole = stem(intrinsic);
    let stem = whole.strip_prefix(CONSTRAINED).unwrap_or(whole);
    match stem {
        // The `instrument` crate replaces these calls.
        "instrprof.increment"
        | "instrprof.increment.step"
        | "instrprof.mcdc.parameters"
        | "instrprof.mcdc.tvbitmap.update" => {
            return Some(format!("llvm.{stem}"));
        }
        "clear_cache" => return (arch != Arch::X64).then(|| "__clear_cache".to_owned()),
        _ if stem != "powi" && !MATHS.split(' ').any(|name| name == stem) => return None,
        _ => {}
    }
    let mut types = str::from_utf8(intrinsic).ok()?.split_once(whole)?.1.split('.');
    let (suffix, mode) = match types.find_map(|ty| ty.split_once('f'))?.1 {
        "16" | "32" => ("f", "sf"),
        "64" => ("", "df"),
        "80" => ("l", "xf"),
        _ => (if arch == Arch::X64 { "f128" } else { "l" }, "tf"),
    };
    Some(if stem == "powi" { format!("__powi{mode}2") } else { format!("{stem}{suffix}") })
}
