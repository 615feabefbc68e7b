//! A target's own last improvements, made once registers are allocated and no pass will move an instruction again.

use crate::Context;
use mir::Function;

pub trait Peephole {
    fn peephole(&self, function: &mut Function);
}

pub fn peephole(function: &mut Function, context: &Context) {
    context.target.peephole(function);
}
