//! A target's own last improvements, made once registers are allocated.

use crate::Context;
use mir::Function;

pub trait Peephole {
    fn peephole(&self, function: &mut Function);

    /// Rewrites what depends on the layout of the frame and of the blocks. Only the order within blocks changes later.
    fn finish(&self, _function: &mut Function, _context: &Context) {}
}

pub fn finish(function: &mut Function, context: &Context) {
    context.target.finish(function, context);
}

pub fn peephole(function: &mut Function, context: &Context) {
    context.target.peephole(function);
}
