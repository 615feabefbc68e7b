//! Writes compiled functions and their unit's data as an ELF object or as assembly, with unwind tables and DWARF.
//!
//! Both forms are printed from one [`Image`] of sections, symbols and relocations, so they cannot disagree.

mod arch;
mod assembler;
mod assembly;
mod chunk;
mod dwarf;
mod elf;
mod exceptions;
mod image;
mod layout;
mod reach;
mod unwind;

pub use assembler::assembled_sizes;
pub use dwarf::probe::{Probe, probe};

use image::Image;
use ir::{Error, Symbol, Unit};

const IDENTITY: &str = concat!("Candor ", env!("CARGO_PKG_VERSION"));

/// A function that is ready to be written.
pub struct Compiled {
    pub symbol: Symbol,
    pub encoded: mir::Encoded,
    pub description: Option<debug::Description>,
}

#[derive(Clone, Copy, Default, Debug)]
pub struct Options<'a> {
    /// Write DWARF, if the unit describes its source.
    pub debug_info: bool,
    /// Split the DWARF, and name this file as the one that will hold the `.dwo` sections.
    pub split_file: Option<&'a str>,
    /// Give each function a section of its own, so that the linker can drop it.
    pub function_sections: bool,
    pub data_sections: bool,
    /// Give a static variable its memory even if no code reaches it. gdb lists no other among the locals.
    pub keeps_variables: bool,
}

/// A relocatable ELF object. Functions are laid out in the order given.
///
/// Code that brings assembly text of its own must have listings. It goes through [`assembly`] and the system's assembler.
pub fn object(unit: &Unit, functions: &[Compiled], options: Options) -> Result<Vec<u8>, Error> {
    if !unit.asm.is_empty() || functions.iter().any(|function| !function.encoded.listing.is_empty()) {
        let object = assembler::assemble(arch::Facts::of(unit.arch), &assembly(unit, functions, options)?)?;
        return assembler::check_sizes(unit, functions, &object).map(|()| object);
    }
    elf::write(unit, &image(unit, functions, options)?)
}

/// Text for the GNU assembler. Each function needs its [`listing`](mir::Encoded::listing).
pub fn assembly(unit: &Unit, functions: &[Compiled], options: Options) -> Result<Vec<u8>, Error> {
    assembly::write(unit, functions, &image(unit, functions, options)?)
}

fn image(unit: &Unit, functions: &[Compiled], options: Options) -> Result<Image, Error> {
    let mut image = layout::lay_out(unit, functions, options)?;
    unwind::add(&mut image, functions)?;
    if options.debug_info {
        dwarf::add(&mut image, unit, functions, options);
    }
    Ok(image)
}
