//! Peephole optimisation: a target's own last improvements, made once registers are allocated.
//!
//! Needs allocated code. `finish` needs the frame and the order of the blocks too.

use crate::Context;
use mir::Editor;

pub trait Peephole {
    fn peephole(&self, function: &mut Editor);

    /// Rewrites what depends on the layout of the frame and of the blocks. Only the order within blocks changes later.
    fn finish(&self, _function: &mut Editor, _context: &Context) {}
}

pub fn finish(function: &mut Editor, context: &Context) {
    context.target.finish(function, context);
}

pub fn peephole(function: &mut Editor, context: &Context) {
    context.target.peephole(function);
}
