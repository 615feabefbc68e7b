//! Candor's AArch64 target.

mod abi;
mod banks;
mod builtins;
mod encode;
mod frame;
mod immediate;
mod intrinsics;
mod legality;
mod model;
mod native;
mod opcode;
mod peephole;
mod print;
mod registers;
mod select;
mod vectors;

/// Armv8-A and its extensions, with the AAPCS64 as Linux has it.
pub struct Aarch64;

impl codegen::Target for Aarch64 {
    fn machine(&self) -> &'static mir::Machine {
        &registers::MACHINE
    }
}

/// No instruction commutes with a tied operand, or computes with memory.
impl codegen::Allocation for Aarch64 {}
