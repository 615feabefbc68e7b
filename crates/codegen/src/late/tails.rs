//! Tail duplication: replaces jumps to small blocks with copies of them.
//!
//! An interpreter's computed goto gains most: each handler ends in a jump of its own, which is predicted on its own.
//! A copy of a return lets a path that needs no frame leave without meeting those that do.
//!
//! Needs allocated code with its epilogues, and must precede block layout.

use mir::flow::{ends_in_computed_goto, ends_in_jump, ends_in_jump_table};
use mir::{Editor, Traits};

/// In instructions with code, the terminator included.
const DISPATCH_LIMIT: usize = 12;
const BRANCH_LIMIT: usize = 3;
/// Copies of a dispatch multiply edges.
const EDGE_LIMIT: usize = 100_000;
/// A jump that runs less often than this, for each call of the function, is not worth any code.
const RARE: f32 = 0.05;

pub fn duplicate(function: &mut Editor) {
    let code = function.code();
    if !code.blocks().any(|block| function.may_duplicate(block)) {
        return;
    }
    let (dominators, frequencies) = (function.code().dominators(), function.code().frequencies());
    for &block in dominators.reverse_postorder()[1..].iter().rev() {
        let code = function.code();
        let is_goto = ends_in_computed_goto(code, block);
        let limit = match code.outgoing(block).len() {
            _ if !function.may_duplicate(block) => continue,
            count if is_goto && count * code.incoming(block).len() <= EDGE_LIMIT => DISPATCH_LIMIT,
            0..=2 if !is_goto && !ends_in_jump_table(code, block) => BRANCH_LIMIT,
            _ => continue,
        };
        let insts = || code.insts(block).map(|inst| &code[inst]).filter(|inst| !inst.is_empty());
        let is_small = insts().nth(limit).is_none()
            && !insts().any(|inst| inst.traits.contains(Traits::CALL) || crate::assembly::statement(inst).is_some());
        if !is_small
            || code.label(block).is_some()
            || code.incoming(block).len() < 2
            || code.successors(block).any(|it| it == block)
        {
            continue;
        }
        let mut edges = code.incoming(block).to_vec();
        edges.retain(|&edge| ends_in_jump(code, code.source(edge)) && (is_goto || frequencies.edge(edge) >= RARE));
        // The most frequent jump will fall through instead.
        edges.sort_by(|&a, &b| frequencies.edge(b).total_cmp(&frequencies.edge(a)));
        let sources: Vec<_> = edges.into_iter().skip(usize::from(!is_goto)).map(|edge| code.source(edge)).collect();
        sources.into_iter().for_each(|source| function.duplicate_successor(source));
    }
}
