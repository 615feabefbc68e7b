//! Instructions that only one target has.

use crate::Type;
use std::fmt;

/// A vector instruction, which the target finds by its name. It reads and writes the low bits of whole registers, so
/// its operands may have any types that such registers hold.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Native {
    pub name: NativeName,
    /// The vector that it works on, where the name leaves that open.
    pub on: Type,
    pub immediate: u8,
}

/// Short enough to lie in an operation.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct NativeName([u8; 12]);

impl Native {
    /// Every target with vectors has this one. It gives the low bits of its argument.
    pub const LOW: &str = "low";

    /// A name that is too long is cut, and so is no instruction's.
    pub fn new(name: &str, on: Type, immediate: u8) -> Native {
        Native { name: NativeName::new(name), on, immediate }
    }
}

impl NativeName {
    pub fn new(name: &str) -> NativeName {
        let mut bytes = [0; _];
        bytes.iter_mut().zip(name.bytes().filter(u8::is_ascii_graphic)).for_each(|(place, byte)| *place = byte);
        NativeName(bytes)
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).expect("a name is ASCII").trim_end_matches('\0')
    }
}

impl fmt::Debug for NativeName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
