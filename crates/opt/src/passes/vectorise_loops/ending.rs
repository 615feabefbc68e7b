//! Leaves the old loop out when the vector loop has run every iteration.
//!
//! The way out is a copy of the last iteration, less its accesses. So counters and totals have their final values after
//! it, for the code and for a debugger, and what depends on a load is unavailable.

use super::shape::Shape;
use crate::build::Builder;
use crate::inspect::Inspect;
use ir::{BackEdges, Binary, Edge, Editor, Inst, LaggingLoop, Op, Value};
use rustc_hash::FxHashSet;

pub struct Ending {
    entry: Edge,
    /// What each reduction ends with.
    sums: Vec<Value>,
}

impl Ending {
    /// Nothing after the loop needs what only the old loop computes.
    pub fn is_possible(editor: &Editor, shape: &Shape) -> bool {
        let is_inside = |&user: &Value| shape.simple.blocks.contains(&editor.home(user));
        let is_total = |inst: Value| shape.reductions.iter().any(|reduction| reduction.next == inst);
        // A counter that is tested before its step could wrap round in the last iteration.
        shape.test.tested == shape.inductions[shape.test.counter].next
            && lost(editor, shape).into_iter().all(|inst| is_total(inst) || editor.users(inst).iter().all(is_inside))
    }

    /// Tests at the end of `finish` whether the counters, which have `reached` these values, are at their end.
    pub fn open(
        build: &mut Builder,
        shape: &Shape,
        blocks: LaggingLoop,
        reached: &[Value],
        sums: Vec<Value>,
    ) -> Ending {
        let is_done = build.compare(shape.test.condition.inverse(), reached[shape.test.counter], shape.test.bound);
        let mut inputs = Vec::new();
        for (induction, &reached) in shape.inductions.iter().zip(reached) {
            let (op, ty) = (build[induction.next].op, build.ty(reached));
            let back = build.immediate(Binary::Mul, induction.step, ty.truncate(u128::MAX));
            inputs.push((induction.phi, build.insert(Inst::new(op, ty, &[reached, back]))));
        }
        for reduction in &shape.reductions {
            inputs.push((reduction.phi, build.editor.leaf(Op::Undef, build.editor.ty(reduction.phi))));
        }
        Ending { entry: build.editor.bypass_join(blocks, is_done, &inputs), sums }
    }

    /// This renumbers the loop's values, so it comes after all else that uses any loop's shape.
    pub fn close(self, editor: &mut Editor, shape: &Shape) {
        let (simple, lost) = (shape.simple, lost(editor, shape));
        let back = simple.back.expect("the loop has one latch");
        let latch = simple.blocks.iter().position(|&block| block == editor.source(back)).expect("it is in the loop");
        let exit = usize::from(editor.outgoing(editor.source(back))[0] == back);
        let last = editor.clone_region(simple.blocks, &[self.entry], BackEdges::ToOriginal);
        let copy = |inst: Value| last.values[&inst].1;
        editor.fold_branch(editor.outgoing(last.blocks[latch])[exit]);
        shape.store.iter().for_each(|store| editor.erase_replaced(copy(store.inst)));
        for (reduction, sum) in shape.reductions.iter().zip(self.sums) {
            editor.replace_with_equal(copy(reduction.next), sum);
        }
        let dead: Vec<Value> = lost.into_iter().map(copy).filter(|&inst| editor.block_of(inst).is_some()).collect();
        editor.erase_all(&dead);
    }
}

/// The values that depend on a load or on a partial total.
fn lost(editor: &Editor, shape: &Shape) -> Vec<Value> {
    let mut lost: Vec<Value> =
        shape.loads.iter().map(|load| load.inst).chain(shape.reductions.iter().map(|it| it.phi)).collect();
    let (mut seen, mut done): (FxHashSet<Value>, _) = (lost.iter().copied().collect(), 0);
    while let Some(&value) = lost.get(done) {
        let is_inner = |&user: &Value| !editor[user].has_effect() && shape.simple.blocks.contains(&editor.home(user));
        lost.extend(editor.users(value).into_iter().filter(is_inner).filter(|&user| seen.insert(user)));
        done += 1;
    }
    lost
}
