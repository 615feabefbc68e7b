//! Loop unswitching: a small loop with a branch that goes the same way in every iteration becomes two loops, one for
//! each way, and the branch goes before them.
//!
//! Needs `hoist` to have taken the condition's operands out of the loop.

use super::simplify_cfg::simplify_cfg;
use crate::Context;
use crate::analysis::loop_shape::{Nest, SimpleLoop};
use crate::analysis::size;
use crate::inspect::Inspect;
use ir::{BackEdges, Block, Editor, Inst, Op, Value};

/// In a larger loop, or one with a call, one branch is too small a part to pay for a copy.
const MAX_SIZE: usize = 24;

pub fn unswitch(editor: &mut Editor, context: &Context) {
    let Some(nest) = Nest::with_preheaders(editor) else { return };
    let mut taken = Vec::new();
    for shape in nest.shapes(editor).iter().filter(|shape| shape.is_innermost()) {
        let Some(position) = shape.blocks.iter().position(|&block| is_decided(editor, shape, block)) else { continue };
        let calls = |&block: &Block| editor.insts(block).any(|inst| editor[inst].op == Op::Call);
        if size::of_copy(editor, shape.blocks, MAX_SIZE).is_none() || shape.blocks.iter().any(calls) {
            continue;
        }
        let block = shape.blocks[position];
        let mut condition = editor[editor.terminator(block)].args[0];
        if !shape.is_invariant(editor, condition) {
            condition =
                editor.insert_before(shape.preheader_end(editor), Inst { loc: None, ..editor[condition].clone() });
        }
        let [_, otherwise] = editor.fork_edge(shape.entry, condition);
        let copy = editor.clone_region(shape.blocks, &[otherwise], BackEdges::ToCopy).blocks[position];
        taken.extend([editor.outgoing(block)[0], editor.outgoing(copy)[1]]);
    }
    if !taken.is_empty() {
        taken.into_iter().for_each(|edge| editor.fold_branch(edge));
        simplify_cfg(editor, context);
    }
}

/// The block ends in a branch on something that the loop does not change.
fn is_decided(editor: &Editor, shape: &SimpleLoop, block: Block) -> bool {
    let (branch, is_invariant) = (&editor[editor.terminator(block)], |value: Value| shape.is_invariant(editor, value));
    let compares_invariants =
        |value| editor.comparison(value).is_some_and(|(_, left, right)| is_invariant(left) && is_invariant(right));
    branch.op == Op::Branch && (is_invariant(branch.args[0]) || compares_invariants(branch.args[0]))
}
