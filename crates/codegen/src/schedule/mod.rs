//! Orders and packs allocated code for a processor that issues several instructions at once.

mod bundle;
mod graph;
mod list;
mod predicate;

use crate::Context;
use mir::{Editor, Inst, Operand, RegisterSet};

pub trait Scheduling {
    /// `None` if the order of instructions is left to the processor.
    fn model(&self) -> Option<&dyn Model> {
        None
    }
}

/// What an instruction does that its operands and traits do not show.
#[derive(Default)]
pub struct Usage {
    /// Registers, and in units that no register has, whatever else a target's instructions share, such as flags.
    pub reads: RegisterSet,
    pub writes: RegisterSet,
    /// All the memory that it touches. Without this, an instruction that touches any may touch all.
    pub access: Option<Access>,
    /// Nothing moves across it, or runs with it.
    pub is_barrier: bool,
}

#[derive(Clone, Copy)]
pub struct Access {
    /// A register, a slot or a symbol.
    pub base: Operand,
    pub offset: i64,
    pub bytes: i64,
}

pub trait Model {
    fn usage(&self, function: &Editor, inst: &Inst) -> Usage;

    /// How many cycles after `producer` an instruction can read what it writes to `passed`. With 0, they can share a
    /// packet.
    fn latency(&self, producer: &Inst, consumer: &Inst, passed: RegisterSet) -> u32;

    /// Whether the processor has slots for all of these in one cycle. Each has code, and none must wait for another.
    fn fits(&self, function: &Editor, insts: &[&Inst]) -> bool;

    /// Whether the code itself says which instructions issue together.
    fn has_packets(&self) -> bool {
        false
    }

    /// For a conditional branch: its predicate, and the value with which it takes its first edge.
    fn condition(&self, _branch: &Inst) -> Option<Guard> {
        None
    }

    /// The same as an instruction that runs only under the guard.
    fn predicated(&self, _function: &Editor, _inst: &Inst, _guard: Guard) -> Option<Inst> {
        None
    }
}

/// A predicate register, and the value that it must have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Guard {
    pub predicate: mir::Register,
    pub holds: bool,
}

impl Guard {
    pub fn inverse(self) -> Guard {
        Guard { holds: !self.holds, ..self }
    }
}

fn packet_model<'a>(context: &Context<'a>) -> Option<&'a dyn Model> {
    context.target.model().filter(|model| model.has_packets())
}

pub fn schedule(function: &mut Editor, context: &Context) {
    let model = context.target.model().filter(|model| model.has_packets() || context.always_schedules);
    if let Some(model) = model.filter(|_| function.may_reorder()) {
        list::schedule(function, context.target.machine(), model);
    }
}

pub fn predicate(function: &mut Editor, context: &Context) {
    if let Some(model) = packet_model(context).filter(|_| function.may_reorder()) {
        predicate::convert(function, context.target.machine(), model);
    }
}

pub fn bundle(function: &mut Editor, context: &Context) {
    if let Some(model) = packet_model(context) {
        bundle::pack(function, context.target.machine(), model);
    }
}

/// The registers that are live when each block ends.
pub fn live_on_exit(
    function: &Editor,
    machine: &mir::Machine,
) -> impl Fn(&mir::Code, mir::Block) -> RegisterSet + use<> {
    let live = crate::late::live_units::LiveUnits::new(function.code(), machine);
    move |code, block| live.on_exit(code, block)
}
