//! Replaces jumps to small blocks with copies of them.
//!
//! An interpreter's computed goto gains most: each handler ends in a jump of its own, which is predicted on its own.
//! A copy of a return lets a path that needs no frame leave without meeting those that do.

use super::{ends_in_jump, is_dispatch};
use body::Site;
use mir::{Block, Function, Traits};

/// In instructions with code, the terminator included.
const DISPATCH_LIMIT: usize = 12;
const BRANCH_LIMIT: usize = 3;
/// Copies of a dispatch multiply edges.
const EDGE_LIMIT: usize = 100_000;
/// A jump that runs less often than this, for each call of the function, is not worth any code.
const RARE: f32 = 0.05;

pub fn duplicate(function: &mut Function) {
    let code = &function.body.code;
    if function.is_anchored && code.blocks().all(|block| code.label(block).is_none()) {
        return;
    }
    let (dominators, frequencies) = (function.body.code.dominators(), function.body.code.frequencies());
    for &block in dominators.reverse_postorder()[1..].iter().rev() {
        let code = &function.body.code;
        let is_goto = is_dispatch(code, block) && !super::ends_in_table(code, block);
        let limit = match code.outgoing(block).len() {
            count if is_goto && count * code.incoming(block).len() <= EDGE_LIMIT => DISPATCH_LIMIT,
            0..=2 if !function.is_anchored && !is_dispatch(code, block) => BRANCH_LIMIT,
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
        sources.into_iter().for_each(|source| append_copy(function, source));
        if function.body.code.incoming(block).is_empty() {
            function.body.remove_blocks(&[block]);
        }
    }
}

/// Replaces the jump that ends a block with a copy of its target.
fn append_copy(function: &mut Function, source: Block) {
    let body = &mut function.body;
    let (jump, edge) = (body.code.terminator(source), body.code.outgoing(source)[0]);
    let tail = body.code.target(edge);
    body.records.copy(Site::On(edge), Site::Before(jump));
    body.remove_edge(edge);
    for inst in body.code.insts(tail).collect::<Vec<_>>() {
        body.records.copy(Site::Before(inst), Site::Before(jump));
        if body.code.next(inst).is_some() {
            let original = &mut body.code[inst];
            if !original.traits.contains(Traits::REMATERIALISABLE) && original.defs().any(|def| def.value.is_some()) {
                original.traits |= Traits::DUPLICATED;
            }
            body.insert_before(jump, body.code[inst].clone());
        } else {
            body.code[jump] = body.code[inst].clone();
        }
    }
    for onward in body.code.outgoing(tail).to_vec() {
        let (target, likelihood) = (body.code.target(onward), body.code.likelihood(onward));
        let copy = body.code.add_edge(source, target);
        body.code.set_likelihood(copy, likelihood);
        body.records.copy(Site::On(onward), Site::On(copy));
    }
}
