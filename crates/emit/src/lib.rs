//! Writes compiled functions and their unit's data as an ELF object or as assembly, with unwind tables and DWARF.

use ir::{Error, Symbol, Unit};

/// A function that is ready to be written.
pub struct Compiled {
    pub symbol: Symbol,
    pub encoded: mir::Encoded,
    pub description: Option<debug::Description>,
}

#[derive(Clone, Copy, Default, Debug)]
pub struct Options {
    /// Write DWARF, if the unit describes its source.
    pub debug_info: bool,
    /// Give each function a section of its own, so that the linker can drop it.
    pub function_sections: bool,
    pub data_sections: bool,
}

/// A relocatable ELF object. Functions are laid out in the order given.
pub fn object(_unit: &Unit, _functions: &[Compiled], _options: Options) -> Result<Vec<u8>, Error> {
    Err(Error::new("objects cannot be written yet"))
}

/// Text for the GNU assembler. Each function needs its [`listing`](mir::Encoded::listing).
pub fn assembly(_unit: &Unit, _functions: &[Compiled], _options: Options) -> Result<Vec<u8>, Error> {
    Err(Error::new("assembly cannot be written yet"))
}
