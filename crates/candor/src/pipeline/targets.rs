//! The back end for each architecture.

use codegen::Target;
use ir::{Arch, Error};

pub fn target(arch: Arch) -> Result<&'static dyn Target, Error> {
    match arch {
        Arch::X64 => Ok(&x64::X64),
        Arch::Aarch64 => Ok(&aarch64::Aarch64),
        Arch::Hexagon => Ok(&hexagon::Hexagon),
    }
}
