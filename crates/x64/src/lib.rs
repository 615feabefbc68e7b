//! Candor's x86-64 target.

mod abi;
mod allocation;
mod banks;
mod builtins;
mod encode;
mod frame;
mod intrinsics;
mod legality;
mod native;
mod opcode;
mod peephole;
mod print;
mod registers;
mod select;
mod vectors;

/// x86-64 and its extensions, with the System V ABI.
pub struct X64;

impl codegen::schedule::Scheduling for X64 {}

impl codegen::Target for X64 {
    fn machine(&self) -> &'static mir::Machine {
        &registers::MACHINE
    }
}
