//! Why a compilation failed, or should be looked at.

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

/// Something that the source asked to be told of. It displays as its cause.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Warning {
    pub(crate) group: &'static str,
    pub(crate) cause: ir::Error,
}

impl Warning {
    /// Its name in clang's `-W` flags: `attribute-warning` or `frame-larger-than`.
    pub fn group(&self) -> &'static str {
        self.group
    }

    /// The file and line of the source program, if the IR's debug information was read.
    pub fn source_line(&self) -> Option<(&str, u32)> {
        self.cause.source.as_ref().map(|(file, line)| (file.as_str(), *line))
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.cause.message)
    }
}
