//! DWARF's codes, and the way back to them from their names.

pub use gimli::constants::*;
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

/// The standard's and GNU's codes for tags, attributes, languages, encodings and calling conventions.
static CODES: LazyLock<FxHashMap<&[u8], u16>> = LazyLock::new(|| {
    let wide = (1..0x100).chain(0x2100..0x2140).chain(0x4100..0x4110).flat_map(|code| {
        [DwTag(code).static_string(), DwAt(code).static_string(), DwLang(code).static_string()].map(|name| (name, code))
    });
    let narrow = (1..=0xff)
        .flat_map(|code| [DwAte(code).static_string(), DwCc(code).static_string()].map(|name| (name, code.into())));
    wide.chain(narrow).filter_map(|(name, code)| Some((name?.as_bytes(), code))).collect()
});

/// The code for a name such as `DW_TAG_member`.
pub fn code_named(name: &[u8]) -> Option<u16> {
    CODES.get(name).copied()
}
