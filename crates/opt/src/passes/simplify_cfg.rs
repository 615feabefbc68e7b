//! Control-flow simplification: removes branches whose outcome is plain, and blocks that add nothing.
//!
//! Needs nothing. It tidies after the passes that change edges.

use crate::Context;
use crate::build::Builder;
use crate::inspect::Inspect;
use ir::{Attributes, Block, Condition, Detail, Edge, Editor, Inst, Op, Type};

/// Each round takes linear time. Few functions need more than two.
const ROUNDS: usize = 8;

pub fn simplify_cfg(editor: &mut Editor, context: &Context) {
    for _ in 0..ROUNDS {
        let mut changed = false;
        for block in editor.blocks().collect::<Vec<_>>() {
            changed |= simplify_terminator(editor, block).is_some() || simplify_invoke(editor, context, block);
        }
        changed |= editor.remove_unreachable();
        for block in editor.blocks().collect::<Vec<_>>() {
            while editor.has_block(block) && has_own_successor(editor, block) {
                editor.merge_successor(block);
                changed = true;
            }
        }
        // Last first, so that an edge into a chain of such blocks moves only once.
        for block in editor.blocks().collect::<Vec<_>>().into_iter().rev() {
            changed |= editor.remove_forwarder(block);
        }
        if !changed {
            break;
        }
    }
}

/// Whether a block may absorb the one that it jumps to. Anchors stay in the order of the source, on which `until` and
/// the extent of an inlined call depend.
pub(super) fn has_own_successor(editor: &Editor, block: Block) -> bool {
    let is_own = |next| next != block && editor.incoming(next).len() == 1 && editor.label(next).is_none();
    let may_move = |next| {
        editor.next_block(block) == Some(next) || editor.insts(next).all(|inst| !matches!(editor[inst].op, Op::Anchor))
    };
    matches!(editor[editor.terminator(block)].op, Op::Jump)
        && editor.successors(block).all(|next| is_own(next) && may_move(next))
}

fn simplify_terminator(editor: &mut Editor, block: Block) -> Option<()> {
    let inst = &editor[editor.terminator(block)];
    if !matches!(inst.op, Op::Branch | Op::Switch) {
        return None;
    }
    let edges = editor.outgoing(block);
    let is_impossible = |edge: Edge| matches!(editor[editor.first_after_phis(editor.target(edge))].op, Op::Unreachable);
    if let Some(value) = editor.unsigned(inst.args[0]) {
        editor.fold_branch(editor.edge_for(block, value));
    } else if edges[1..].iter().all(|&edge| editor.are_alike(edges[0], edge)) {
        editor.merge_edges(block);
    } else if let Some(side) = edges.iter().position(|&edge| edges.len() == 2 && is_impossible(edge)) {
        editor.fold_branch(edges[1 - side]);
    } else if inst.op == Op::Switch {
        return simplify_switch(editor, block);
    } else {
        return None;
    }
    Some(())
}

/// Makes an invoke a plain call if no exception leaves it, or if its landing pad has nothing to do.
fn simplify_invoke(editor: &mut Editor, context: &Context, block: Block) -> bool {
    let Some(handlers) = editor[editor.terminator(block)].handlers() else { return false };
    let may_unwind = |call| !context.program.attributes(editor, call).contains(Attributes::NO_UNWIND);
    let edge = editor.outgoing(block)[1];
    let (pad, first) = (editor.target(edge), &editor[editor.first_after_phis(editor.target(edge))]);
    let is_own_exception = |value| {
        let value = if editor.is_phi_of(value, pad) { editor.input(value, edge) } else { value };
        editor[value].op.takes_exception() && editor.block_of(value) == Some(block)
    };
    if !ir::invoke_in(editor, block).is_some_and(may_unwind) {
        editor.remove_unwind_edge(block);
    } else if first.op == Op::Resume && handlers.clauses.is_empty() && is_own_exception(first.args[0]) {
        editor.skip_landing_pad(block);
    } else {
        return false;
    }
    true
}

/// A switch with one case is a branch.
fn simplify_switch(editor: &mut Editor, block: Block) -> Option<()> {
    let switch = editor.terminator(block);
    let Some(Detail::Cases(cases)) = editor[switch].detail.as_deref() else { return None };
    let (&[(case, 1)], 2, value) = (&cases[..], editor.outgoing(block).len(), editor[switch].args[0]) else {
        return None;
    };
    let is_default = Builder::before(editor, switch).compare_with(Condition::Ne, value, case);
    editor.rewrite(switch, Inst::new(Op::Branch, Type::Void, &[is_default]));
    Some(())
}
