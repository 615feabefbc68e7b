//! The back end for each architecture.

use codegen::Target;
use ir::{Arch, Error};

pub fn target(arch: Arch) -> Result<&'static dyn Target, Error> {
    match arch {
        Arch::X64 => Ok(&x64::X64),
        Arch::Aarch64 => Ok(&aarch64::Aarch64),
        _ => Err(Error::new(format!(
            "there is no back end for {arch:?}: compile for x86_64-linux-gnu or aarch64-linux-gnu"
        ))),
    }
}
