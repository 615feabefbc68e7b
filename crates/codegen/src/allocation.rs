//! What the passes from two-address form to block layout ask of a target.

use mir::{Function, Inst};

pub trait Allocation {
    /// Two operands, both uses, that may change places with no other change to the instruction.
    fn commuting(&self, _inst: &Inst) -> Option<(usize, usize)> {
        None
    }

    /// Whether this operand of a target instruction may be a [`mir::Place::Stack`] while all the others are
    /// registers. For a tied use, its definition is then in the same slot.
    fn may_be_in_memory(&self, _function: &Function, _inst: &Inst, _operand: usize) -> bool {
        false
    }
}
