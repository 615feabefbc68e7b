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
use mir::{Block, Code, Function, Op};

pub fn hoist_constants(function: &mut Function, _: &Context) {
    constants::hoist(function);
}

pub fn tidy_moves(function: &mut Function, context: &Context) {
    moves::tidy(function, context.target.machine());
}

pub fn skip_jumps(function: &mut Function, _: &Context) {
    jumps::skip(function);
}

pub fn duplicate_tails(function: &mut Function, context: &Context) {
    if !context.for_size {
        tails::duplicate(function);
    }
}

pub fn lay_out_blocks(function: &mut Function, context: &Context) {
    layout::lay_out(function, context.optimise && !context.for_size);
}

pub(crate) fn ends_in_jump(code: &Code, block: Block) -> bool {
    code[code.terminator(block)].op == Op::Generic(ir::Op::Jump)
}

fn ends_in_table(code: &Code, block: Block) -> bool {
    matches!(code[code.terminator(block)].detail.as_deref(), Some(ir::Detail::Cases(_)))
}

/// Whether the block goes to an address that it looks up or is given, and so can never fall through.
fn is_dispatch(code: &Code, block: Block) -> bool {
    ends_in_table(code, block)
        || !ends_in_jump(code, block) && code.successors(block).next().is_some_and(|next| code.label(next).is_some())
}

/// Whether some edge leads back in the layout, as one edge of every loop must.
fn may_loop(code: &Code) -> bool {
    let mut is_passed = vec![false; code.block_limit()];
    code.blocks().any(|block| {
        is_passed[block.as_u32() as usize] = true;
        code.successors(block).any(|next| is_passed[next.as_u32() as usize])
    })
}
