//! What the passes from two-address form to block layout ask of a target.

use crate::Context;
use mir::{Code, Editor, Inst, InstId, Machine};

pub trait Allocation {
    /// Whether to keep the values of one register far apart, which leaves a scheduler more freedom.
    fn spreads_registers(&self) -> bool {
        false
    }

    /// Two operands, both uses, that may change places with no other change to the instruction.
    fn commuting(&self, _inst: &Inst) -> Option<(usize, usize)> {
        None
    }

    /// Whether an instruction that only computes may be put after a later one of its block, as far as flags go.
    fn may_delay(&self, _code: &Code, _inst: InstId, _after: InstId) -> bool {
        false
    }

    /// Whether this operand of a target instruction may be a [`mir::Place::Stack`] while all the others are
    /// registers. For a tied use, its definition is then in the same slot.
    fn may_be_in_memory(&self, _function: &Editor, _inst: &Inst, _operand: usize) -> bool {
        false
    }
}

/// The part of a [`Context`] that these passes need, so that they can be tried on a machine that selects nothing.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    pub machine: &'a Machine,
    pub target: &'a dyn Allocation,
    pub optimise: bool,
    pub for_size: bool,
}

impl<'a> From<&Context<'a>> for Setting<'a> {
    fn from(context: &Context<'a>) -> Self {
        Setting {
            machine: context.target.machine(),
            target: context.target,
            optimise: context.optimise,
            for_size: context.for_size,
        }
    }
}
