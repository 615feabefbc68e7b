//! Passes that tune code which is correct without them. All but the hoisting of constants follow allocation, and come
//! before the frame is laid out.

pub(crate) mod constants;
pub(crate) mod jumps;
pub(crate) mod layout;
pub(crate) mod live_units;
pub(crate) mod moves;
pub(crate) mod tails;
pub(crate) mod wrap;

use crate::Context;
use mir::Editor;

pub fn hoist_constants(function: &mut Editor, _: &Context) {
    constants::hoist(function);
}

pub fn tidy_moves(function: &mut Editor, context: &Context) {
    moves::tidy(function, context.target.machine());
}

pub fn skip_jumps(function: &mut Editor, _: &Context) {
    jumps::skip(function);
}

pub fn duplicate_tails(function: &mut Editor, context: &Context) {
    if !context.for_size {
        tails::duplicate(function);
    }
}

pub fn lay_out_blocks(function: &mut Editor, context: &Context) {
    layout::lay_out(function, context.optimise && !context.for_size);
}
