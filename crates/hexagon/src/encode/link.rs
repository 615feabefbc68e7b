//! The relocations for an operand that names a symbol.

use super::word::Flavour;

pub const R_HEX_32_PCREL: u32 = 31;
const R_HEX_B22_PCREL: u32 = 1;
const R_HEX_B32_PCREL_X: u32 = 16;
const R_HEX_32_6_X: u32 = 17;
const R_HEX_B15_PCREL_X: u32 = 19;
const R_HEX_16_X: u32 = 23;
const R_HEX_12_X: u32 = 24;
const R_HEX_11_X: u32 = 25;
const R_HEX_8_X: u32 = 28;
const R_HEX_6_X: u32 = 30;
const R_HEX_PLT_B22_PCREL: u32 = 36;
const R_HEX_6_PCREL_X: u32 = 65;
const R_HEX_GOT_32_6_X: u32 = 69;
const R_HEX_GOT_11_X: u32 = 71;
const R_HEX_IE_GOT_32_6_X: u32 = 80;
const R_HEX_IE_GOT_11_X: u32 = 82;
const R_HEX_TPREL_32_6_X: u32 = 83;
const R_HEX_TPREL_16_X: u32 = 84;

/// Those for the extender, if there is one, and for a field of this many bits; and what assembly adds to the name.
pub fn relocations(flavour: Flavour, field_bits: u32, is_dso_local: bool) -> (&'static [u32], &'static str) {
    match (flavour, field_bits) {
        (Flavour::Address, 16) => (&[R_HEX_32_6_X, R_HEX_16_X], ""),
        (Flavour::Address, 12) => (&[R_HEX_32_6_X, R_HEX_12_X], ""),
        (Flavour::Address, 11) => (&[R_HEX_32_6_X, R_HEX_11_X], ""),
        (Flavour::Address, 8) => (&[R_HEX_32_6_X, R_HEX_8_X], ""),
        (Flavour::Address, _) => (&[R_HEX_32_6_X, R_HEX_6_X], ""),
        (Flavour::Distance, _) => (&[R_HEX_B32_PCREL_X, R_HEX_6_PCREL_X], "@PCREL"),
        (Flavour::Callee, 15) => (&[R_HEX_B32_PCREL_X, R_HEX_B15_PCREL_X], ""),
        (Flavour::Callee, _) if is_dso_local => (&[R_HEX_B22_PCREL], ""),
        (Flavour::Callee, _) => (&[R_HEX_PLT_B22_PCREL], "@PLT"),
        (Flavour::Got, _) => (&[R_HEX_GOT_32_6_X, R_HEX_GOT_11_X], "@GOT"),
        (Flavour::ThreadGot, _) => (&[R_HEX_IE_GOT_32_6_X, R_HEX_IE_GOT_11_X], "@IEGOT"),
        (Flavour::ThreadOffset, _) => (&[R_HEX_TPREL_32_6_X, R_HEX_TPREL_16_X], "@TPREL"),
    }
}
