//! The contract between the shared passes and a target. Each pass states its own part in a trait beside it.

use mir::Machine;

pub trait Target:
    crate::select::Selection
    + crate::Allocation
    + crate::Banks
    + crate::Legality
    + crate::frame::Framing
    + crate::encode::Encoding
    + crate::Peephole
    + crate::schedule::Scheduling
    + ir::InstructionSet
{
    fn machine(&self) -> &'static Machine;
}

/// What a pass over machine IR may consult besides its function.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub unit: &'a ir::Unit,
    pub target: &'a dyn Target,
    /// False at `-O0`, and for a function that is not to be optimised.
    pub optimise: bool,
    /// Small code matters more than fast code.
    pub for_size: bool,
    /// Schedule even for a processor that does not need it.
    pub always_schedules: bool,
    /// An executable's thread-local variables may lie anywhere within 4 GB.
    pub large_tls: bool,
    pub bank_mode: crate::BankMode,
}
