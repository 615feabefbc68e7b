//! DWARF's codes, by the names under which LLVM prints them.

use gimli::constants::{DW_ATE_unsigned, DW_LANG_C11, DW_TAG_pointer_type, DwAte, DwLang, DwTag};

pub fn encoding(name: &[u8]) -> u8 {
    // clang gives complex integers the first of the codes that are left to vendors, and LLVM has no name for it.
    let numeric = || str::from_utf8(name).ok()?.parse().ok();
    (1..=0x80).find(|&code| is_named(DwAte(code).static_string(), name)).or_else(numeric).unwrap_or(DW_ATE_unsigned.0)
}

pub fn language(name: &[u8]) -> u16 {
    (1..0x80).find(|&code| is_named(DwLang(code).static_string(), name)).unwrap_or(DW_LANG_C11.0)
}

pub fn derived_tag(name: &[u8]) -> u16 {
    (1..0x80).find(|&code| is_named(DwTag(code).static_string(), name)).unwrap_or(DW_TAG_pointer_type.0)
}

fn is_named(known: Option<&str>, name: &[u8]) -> bool {
    known.is_some_and(|known| known.as_bytes() == name)
}
