//! Why a compilation failed.

use std::fmt;

/// Input that is malformed or unsupported, or a fault in Candor. It displays as its cause.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Error(pub(crate) ir::Error);

impl Error {
    /// The line of the IR that is at fault, from 1.
    pub fn line(&self) -> Option<u32> {
        self.0.line
    }

    /// The file and line of the source program that is at fault.
    pub fn source_line(&self) -> Option<(&str, u32)> {
        self.0.source.as_ref().map(|(file, line)| (file.as_str(), *line))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}
