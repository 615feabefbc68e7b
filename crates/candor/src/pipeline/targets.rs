//! The back end for each architecture.

use codegen::Target;
use ir::{Arch, Error, InstructionSet};

pub fn target(arch: Arch) -> Result<&'static dyn Target, Error> {
    match arch {
        Arch::X64 => Ok(&x64::X64),
        Arch::Aarch64 => Ok(&aarch64::Aarch64),
        Arch::Hexagon => Ok(&hexagon::Hexagon),
    }
}

/// Reads LLVM IR, whose intrinsics may be any target's.
pub fn read_llvm(text: &[u8], options: llvm::Options) -> Result<ir::Module, Error> {
    llvm::read(text, llvm::Options { instruction_set: Some(instruction_set), ..options })
}

pub fn instruction_set(arch: Arch) -> &'static dyn InstructionSet {
    target(arch).expect("every architecture has a back end")
}
