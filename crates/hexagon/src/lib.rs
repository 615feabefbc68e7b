//! Candor's Hexagon target.

mod abi;
mod banks;
mod encode;
mod finish;
mod frame;
mod intrinsics;
mod legality;
mod model;
mod opcode;
mod print;
mod registers;
mod select;

/// Hexagon v67 without HVX, with the ABI that Linux and musl have.
pub struct Hexagon;

impl codegen::Target for Hexagon {
    fn machine(&self) -> &'static mir::Machine {
        &registers::MACHINE
    }
}

impl codegen::Allocation for Hexagon {
    fn spreads_registers(&self) -> bool {
        true
    }

    fn may_delay(&self, _: &mir::Code, _: mir::InstId, _: mir::InstId) -> bool {
        true
    }
}
