//! Loop strength reduction (LSR): replaces a product of a loop's counter by a counter of its own, which takes a sum in
//! each iteration instead.
//!
//! Needs `hoist`, which puts the invariant factors outside the loop.

use crate::Context;
use crate::analysis::loop_shape::{Nest, SimpleLoop};
use crate::build::Builder;
use crate::inspect::Inspect;
use ir::{Binary, Editor, Inst, Op, Value};

/// How many operations may lie between the counter and the value.
const DEPTH: u32 = 4;

pub fn reduce_strength(editor: &mut Editor, context: &Context) {
    let is_product = |editor: &Editor, inst| match editor.with_constant(inst, Binary::Shl) {
        Some((_, amount)) => amount > context.costs.index_shift.into(),
        None => editor.operands(inst, Binary::Mul).is_some() && editor.ty(inst).is_int(),
    };
    let Some(nest) = Nest::with_preheaders(editor) else { return };
    for shape in nest.shapes(editor).iter().filter(|shape| shape.is_innermost()) {
        let Some(back) = shape.back else { continue };
        let mut insts: Vec<Value> = shape.blocks.iter().flat_map(|&block| editor.insts(block)).collect();
        // A counter that does not stay in a register costs more than a product.
        if insts.iter().any(|&inst| editor[inst].op == Op::Call) {
            continue;
        }
        let spare = (context.costs.registers / 2).saturating_sub(editor.phis(shape.header).count());
        insts.retain(|&inst| {
            is_product(editor, inst)
                && shape.always_runs(editor, editor.home(inst))
                && is_linear(editor, shape, inst, DEPTH)
        });
        for product in insts.into_iter().take(spare) {
            // An address that is all that uses the product can be the counter itself.
            let value = match editor.users(product)[..] {
                [user]
                    if editor[user].op == Op::Offset
                        && is_linear(editor, shape, user, DEPTH + 1)
                        && shape.contains(editor.home(user)) =>
                {
                    user
                }
                _ => product,
            };
            let (preheader_end, latch) = (shape.preheader_end(editor), editor.terminator(editor.source(back)));
            let (start, step) = start_and_step(&mut Builder::before(editor, preheader_end), shape, value);
            let (ty, op) = (editor.ty(value), if value == product { Op::Binary(Binary::Add) } else { Op::Offset });
            let phi = editor.insert_phi(shape.header, ty, &[start, start]);
            let next = editor.insert_before(latch, Inst::new(op, ty, &[phi, step]));
            editor.replace_use(phi, editor.input_index(back), next);
            editor.replace_with_equal(value, phi);
        }
    }
}

/// The position of an operation's one argument that changes in the loop.
fn varying_argument(editor: &Editor, shape: &SimpleLoop, value: Value) -> Option<usize> {
    let args = &editor[value].args;
    let position = args.iter().position(|&arg| !shape.is_invariant(editor, arg))?;
    let is_linear = match editor[value].op {
        Op::Binary(Binary::Add | Binary::Mul) | Op::Offset => true,
        Op::Binary(Binary::Sub) => position == 0,
        Op::Binary(Binary::Shl) => editor.unsigned(args[1]).is_some(),
        _ => false,
    };
    (is_linear && shape.is_invariant(editor, args[1 - position])).then_some(position)
}

fn is_linear(editor: &Editor, shape: &SimpleLoop, value: Value, depth: u32) -> bool {
    let inner = || varying_argument(editor, shape, value).map(|position| editor[value].args[position]);
    shape.induction(editor, value).is_some()
        || (depth > 0 && inner().is_some_and(|inner| is_linear(editor, shape, inner, depth - 1)))
}

/// Computes what a linear value is in the first iteration, and what it gains in each.
fn start_and_step(build: &mut Builder, shape: &SimpleLoop, value: Value) -> (Value, Value) {
    if let Some(counter) = shape.induction(build.editor, value) {
        return (counter.start, counter.step);
    }
    let position = varying_argument(build.editor, shape, value).expect("the value is linear");
    let Inst { op, ty, mut args, .. } = build[value].clone();
    let (start, step) = start_and_step(build, shape, args[position]);
    let step = match op {
        Op::Binary(scaling @ (Binary::Mul | Binary::Shl)) => build.binary(scaling, step, args[1 - position]),
        _ => step,
    };
    args[position] = start;
    (build.insert(Inst::new(op, ty, &args)), step)
}
