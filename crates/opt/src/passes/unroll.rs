//! Full loop unrolling: replaces a small loop that runs a known few times by that many copies of its body.
//!
//! Needs a counter with a constant start, step and limit, and leaves constants for `combine` to fold.

use crate::Context;
use crate::analysis::loop_shape::{Nest, SimpleLoop};
use crate::analysis::size;
use crate::inspect::Inspect;
use ir::{BackEdges, Edge, Editor, Op, Value};
use smallvec::SmallVec;

const MAX_TRIPS: usize = 16;
/// The most that all the copies together may come to.
const MAX_SIZE: usize = 100;
/// How many operations may lie between a counter and the test.
const DEPTH: u32 = 4;

pub fn unroll(editor: &mut Editor, _: &Context) {
    let Some(nest) = Nest::with_preheaders(editor) else { return };
    for shape in nest.shapes(editor).iter().filter(|shape| shape.is_innermost()) {
        if !editor.can_clone(shape.blocks, shape.entry) {
            continue;
        }
        let Some((back, size)) = shape.back.zip(size::of_copy(editor, shape.blocks, MAX_SIZE)) else { continue };
        let Some(trips) = trips(editor, shape, back).filter(|&trips| trips * size <= MAX_SIZE || trips == 1) else {
            continue;
        };
        let latch =
            shape.blocks.iter().position(|&block| block == editor.source(back)).expect("the latch is in the loop");
        let side = usize::from(editor.outgoing(editor.source(back))[1] == back);
        let mut entry = shape.entry;
        // Each copy's test stays, for folding to remove.
        for _ in 1..trips {
            let copies = editor.clone_region(shape.blocks, &[entry], BackEdges::ToOriginal).blocks;
            entry = editor.outgoing(copies[latch])[side];
        }
        editor.fold_branch(editor.outgoing(editor.source(back))[1 - side]);
    }
}

/// How often the loop's last test runs at most, found by running the counters that it depends on.
fn trips(editor: &Editor, shape: &SimpleLoop, back: Edge) -> Option<usize> {
    let latch = editor.source(back);
    let branch = Some(&editor[editor.terminator(latch)]).filter(|branch| branch.op == Op::Branch)?;
    editor.successors(latch).find(|&next| !shape.contains(next))?;
    let along = |edge, known: &[(Value, u128)]| -> Vec<(Value, u128)> {
        editor
            .phis(shape.header)
            .filter_map(|phi| Some((phi, evaluate(editor, known, editor.input(phi, edge), DEPTH)?)))
            .collect()
    };
    let mut known = along(shape.entry, &[]);
    for trip in 1..=MAX_TRIPS {
        if editor.edge_for(latch, evaluate(editor, &known, branch.args[0], DEPTH)?) != back {
            return Some(trip);
        }
        known = along(back, &known);
    }
    None
}

fn evaluate(editor: &Editor, known: &[(Value, u128)], value: Value, depth: u32) -> Option<u128> {
    let inst = &editor[value];
    if inst.op == Op::Phi {
        return known.iter().find(|entry| entry.0 == value).map(|entry| entry.1);
    }
    let arg = |&arg: &Value| Some((editor.ty(arg), evaluate(editor, known, arg, depth.checked_sub(1)?)?));
    let args: Option<SmallVec<[_; 3]>> = inst.args.iter().map(arg).collect();
    ir::eval::fold(inst.op, inst.ty, inst.flags, &args?)
}
