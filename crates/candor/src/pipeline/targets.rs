//! The back end for each architecture.

use codegen::Target;
use ir::{Arch, Error};

pub fn target(arch: Arch) -> Result<&'static dyn Target, Error> {
    match arch {
        Arch::X64 => Ok(&x64::X64),
        _ => Err(Error::new(format!("there is no back end for {arch:?}: compile for x86_64-linux-gnu"))),
    }
}
