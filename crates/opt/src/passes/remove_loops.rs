//! Loop deletion: removes a loop that is sure to end, has no effect, and computes nothing that is used after it.
//!
//! Needs `dead_code` to have emptied the loop.

use crate::Context;
use crate::analysis::loop_shape::{Nest, SimpleLoop};
use crate::inspect::Inspect;
use ir::{Condition, Edge, Editor, Flags, Op};

pub fn remove_loops(editor: &mut Editor, _: &Context) {
    let Some(nest) = Nest::with_preheaders(editor) else { return };
    for shape in nest.shapes(editor).iter().filter(|shape| shape.is_innermost()) {
        let is_idle = |inst| {
            let op = editor[inst].op;
            (matches!(op, Op::Jump | Op::Branch) || !op.has_effect())
                && editor.users(inst).iter().all(|&user| shape.contains(editor.home(user)))
        };
        // A cycle with several entries is no loop of its own, but may go round for ever too.
        let goes_forwards = |&block: &ir::Block| {
            editor.successors(block).all(|next| {
                next == shape.header
                    || !shape.contains(next)
                    || nest.dominators.rank(next) > nest.dominators.rank(block)
            })
        };
        if shape.blocks.iter().flat_map(|&block| editor.insts(block)).all(is_idle)
            && shape.blocks.iter().all(goes_forwards)
            && let [exit] = shape.exits(editor).collect::<Vec<_>>()[..]
            && is_sure_to_be_taken(editor, shape, exit) == Some(true)
        {
            editor.skip_region(shape.entry, shape.blocks, exit);
        }
    }
    editor.remove_unreachable();
}

/// The exit tests, in every iteration, a counter that may not overflow or that passes every value.
fn is_sure_to_be_taken(editor: &Editor, shape: &SimpleLoop, exit: Edge) -> Option<bool> {
    let block = Some(editor.source(exit)).filter(|&block| shape.always_runs(editor, block))?;
    let (condition, value, bound) = editor.comparison(editor[editor.terminator(block)].args[0])?;
    let leaves_if = if editor.outgoing(block)[0] == exit { condition } else { condition.inverse() };
    let mut counters = editor.phis(shape.header).filter_map(|phi| shape.induction(editor, phi));
    let counter = counters.find(|counter| [counter.phi, counter.next].contains(&value))?;
    let step = editor.signed(counter.step).filter(|&step| step != 0 && shape.is_invariant(editor, bound))?;
    let holds_at_bound = ir::eval::compare(leaves_if, editor.ty(value), 0, 0);
    Some(
        editor[counter.next].flags.contains(Flags::NO_SIGNED_WRAP)
            || (step % 2 != 0 && (holds_at_bound || leaves_if == Condition::Ne)),
    )
}
