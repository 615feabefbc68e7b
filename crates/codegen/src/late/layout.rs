//! Block placement (Pettis and Hansen): orders blocks so that the frequent edges fall through, and aligns loops.
//!
//! Edges join blocks into chains, those that save most first. A loop that tests at its top thereby comes to test at
//! its bottom. The chains keep the order of the source, except that cold ones go last.
//!
//! Needs the control flow to be final.

use body::Likelihood;
use body::{Dominators, Frequencies, Loops};
use cranelift_entity::SecondaryMap;
use mir::exceptions::is_unwind_edge;
use mir::flow::{ends_in_indirect_jump, ends_in_jump, is_jump};
use mir::{Block, Code, Edge, Editor, Loc};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Falling through in place of a jump saves the instruction too; in place of a branch, only the taking of it.
const JUMP_BONUS: f32 = 2.5;
const LOOP_ALIGNMENT_LOG2: u8 = 4;
/// A loop is aligned if it repeats this often for each call of the function, and for each fall into its padding.
const ALIGNED_REPEATS: f32 = 2.0;

/// Taken before any block moves.
struct Analyses {
    dominators: Arc<Dominators>,
    loops: Arc<Loops>,
    frequencies: Arc<Frequencies>,
}

pub fn lay_out(function: &mut Editor, aligns: bool) {
    let code = function.code();
    if code.next_block(code.entry()).is_none() {
        return;
    }
    let analyses = Analyses { dominators: code.dominators(), loops: code.loops(), frequencies: code.frequencies() };
    if function.may_reorder_blocks() {
        for pair in chained_order(code, &analyses).windows(2) {
            function.move_block_after(pair[1], pair[0]);
        }
    } else {
        place_edge_blocks(function, &analyses);
    }
    if aligns {
        align_loops(function, &analyses);
    }
}

/// The blocks that only rare edges lead to.
fn cold_blocks(code: &Code) -> SecondaryMap<Block, bool> {
    let mut is_cold = SecondaryMap::with_default(true);
    let mut pending = vec![code.entry()];
    while let Some(block) = pending.pop() {
        if std::mem::replace(&mut is_cold[block], false) {
            let is_usual = |edge: &Edge| code.likelihood(*edge) != Likelihood::Rare;
            let has_usual = code.outgoing(block).iter().any(is_usual);
            pending.extend(
                code.outgoing(block).iter().filter(|edge| is_usual(edge) || !has_usual).map(|&edge| code.target(edge)),
            );
        }
    }
    is_cold
}

fn chained_order(code: &Code, analyses: &Analyses) -> Vec<Block> {
    let is_cold = cold_blocks(code);
    let mut edges = Vec::new();
    for block in code.blocks().filter(|&block| !ends_in_indirect_jump(code, block)) {
        for &edge in code.outgoing(block).iter().filter(|&&edge| !is_unwind_edge(code, edge)) {
            let (target, is_jump) = (code.target(edge), is_jump(&code[code.terminator(block)]));
            // A branch back to the top of a loop is as it should be.
            if is_cold[block] == is_cold[target] && (is_jump || !analyses.dominators.dominates(target, block)) {
                let saving = analyses.frequencies.edge(edge) * if is_jump { JUMP_BONUS } else { 1.0 };
                edges.push((saving, code.next_block(block) == Some(target), block, target));
            }
        }
    }
    edges.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));

    let mut next = SecondaryMap::<Block, Option<Block>>::new();
    let mut previous = next.clone();
    // For the block at either end of a chain, the one at the other end.
    let mut far_end = next.clone();
    for (_, _, from, to) in edges {
        let (head, tail) = (far_end[from].unwrap_or(from), far_end[to].unwrap_or(to));
        if next[from].is_none() && previous[to].is_none() && head != to {
            (next[from], previous[to]) = (Some(to), Some(from));
            (far_end[head], far_end[tail]) = (Some(tail), Some(head));
        }
    }
    let (mut order, mut is_placed) = (Vec::new(), SecondaryMap::<Block, bool>::new());
    for block in
        [false, true].into_iter().flat_map(|cold| code.blocks().filter(|&it| is_cold[it] == cold).collect::<Vec<_>>())
    {
        if !is_placed[block] {
            let head = std::iter::successors(Some(block), |&it| previous[it]).last();
            for member in std::iter::successors(head, |&it| next[it]) {
                is_placed[member] = true;
                order.push(member);
            }
        }
    }
    order
}

/// Leaves the source's blocks in order, and moves out of the way those that only hold an edge's moves, and cold ones
/// with no breakpoint.
fn place_edge_blocks(function: &mut Editor, analyses: &Analyses) {
    let code = function.code();
    let is_cold = cold_blocks(code);
    let mut is_loose = SecondaryMap::<Block, bool>::new();
    for block in code.blocks().filter(|&block| !code.incoming(block).is_empty()) {
        let has_one_way_in = code.incoming(block).len() == 1;
        let says_its_call = || code.insts(block).any(|inst| function.inlined_call(inst).is_some());
        is_loose[block] = match is_cold[block] {
            true => (has_one_way_in || says_its_call()) && function.may_move_block_later(block),
            false if !has_one_way_in || !ends_in_jump(code, block) => false,
            false if interrupts_loop(code, analyses, block) => function.may_move_block_later(block),
            false => function.may_move_block(block),
        };
    }
    let is_loose = |&block: &Block| is_loose[block];
    let mut loose: Vec<_> = code.blocks().filter(is_loose).collect();
    // A block is out of the way after the last one of its inlined call that nothing falls out of.
    let (calls, mut ends) = (inlined_calls(function, is_loose), FxHashMap::default());
    let is_end = |&block: &Block| match is_loose(&block) {
        true => !function.may_move_block(block),
        false => fall_through(code, analyses, block) == 0.0,
    };
    ends.extend(code.blocks().filter(is_end).map(|block| (calls[block], block)));
    // Failing that, cold blocks go together, so that one jump passes them all.
    for &block in loose.iter().rev().filter(|&&block| is_cold[block]) {
        ends.entry(calls[block]).or_insert(block);
    }
    ends.insert(None, code.blocks().last().expect("a function has a block"));
    for &block in &loose {
        if let Some(last) = ends.get_mut(&calls[block]).filter(|last| **last != block) {
            function.move_block_after(block, std::mem::replace(last, block));
        }
    }
    loose.retain(|&block| {
        let code = function.code();
        code.incoming(block).len() == 1 && ends_in_jump(code, block) && function.may_move_block(block)
    });
    loose.sort_by(|&a, &b| analyses.frequencies.block(b).total_cmp(&analyses.frequencies.block(a)));
    for block in loose {
        let code = function.code();
        let (source, target) = (code.source(code.incoming(block)[0]), code.target(code.outgoing(block)[0]));
        let broken = |after: Block| fall_through(code, analyses, after);
        let own = analyses.frequencies.block(block);
        let can_fall_in = !ends_in_indirect_jump(code, source) && !is_unwind_edge(code, code.incoming(block)[0]);
        let follows = can_fall_in.then(|| {
            let precedes = code.next_block(source) == Some(target);
            (source, own * if precedes { 1.0 + JUMP_BONUS } else { 1.0 } - broken(source))
        });
        let precedes = code.previous_block(target).map(|after| (after, own * JUMP_BONUS - broken(after) * JUMP_BONUS));
        let choices = follows.into_iter().chain(precedes);
        let allowed = choices.filter(|&(after, gain)| gain >= 0.0 && calls[after] == calls[block]);
        let best = allowed.max_by(|a, b| a.1.total_cmp(&b.1));
        if let Some((after, _)) = best.filter(|choice| choice.0 != block) {
            function.move_block_after(block, after);
        }
    }
}

/// Whether a block that is a way out of a loop lies among that loop's blocks.
fn interrupts_loop(code: &Code, Analyses { loops, .. }: &Analyses, block: Block) -> bool {
    let left = loops.innermost(code.source(code.incoming(block)[0])).filter(|&it| !loops.contains(it, block));
    left.zip(code.next_block(block)).is_some_and(|(left, next)| loops.contains(left, next))
}

/// The inlined call that each block ends in. One that does not say goes on with the block that it comes from.
fn inlined_calls(function: &Editor, is_loose: impl Fn(&Block) -> bool) -> SecondaryMap<Block, Option<Loc>> {
    let (code, mut calls, mut current) = (function.code(), SecondaryMap::new(), None);
    for block in code.blocks() {
        let own = code.insts_backwards(block).find_map(|inst| function.inlined_call(inst));
        if is_loose(&block) {
            calls[block] = own.unwrap_or(calls[code.source(code.incoming(block)[0])]);
        } else {
            current = own.unwrap_or(current);
            calls[block] = current;
        }
    }
    calls
}

/// How often control falls from a block to the next.
fn fall_through(code: &Code, analyses: &Analyses, block: Block) -> f32 {
    if ends_in_indirect_jump(code, block) {
        return 0.0;
    }
    let falls = code.outgoing(block).iter().filter(|&&edge| Some(code.target(edge)) == code.next_block(block));
    falls.filter(|&&edge| !is_unwind_edge(code, edge)).map(|&edge| analyses.frequencies.edge(edge)).sum()
}

fn align_loops(function: &mut Editor, analyses: &Analyses) {
    let code = function.code();
    let (mut is_behind, mut aligned) = (SecondaryMap::<Block, bool>::new(), Vec::new());
    for block in code.blocks() {
        let is_repeat = |&&edge: &&Edge| {
            !is_behind[code.source(edge)]
                && analyses.loops.innermost(block).is_some_and(|it| analyses.loops.contains(it, code.source(edge)))
        };
        let repeats: f32 =
            code.incoming(block).iter().filter(is_repeat).map(|&edge| analyses.frequencies.edge(edge)).sum();
        let falls = code.previous_block(block).map_or(0.0, |previous| fall_through(code, analyses, previous));
        let header =
            analyses.loops.innermost(block).map_or(0.0, |it| analyses.frequencies.block(analyses.loops.header(it)));
        let is_top = analyses.loops.headed_by(block).is_some() || falls == 0.0;
        if is_top && repeats >= ALIGNED_REPEATS * falls.max(0.25) && repeats >= header / 4.0 {
            aligned.push(block);
        }
        is_behind[block] = true;
    }
    aligned.into_iter().for_each(|block| function.alignments[block] = LOOP_ALIGNMENT_LOG2);
}
