//! If-conversion: replaces a branch around a little harmless work by selects, which cannot be mispredicted.
//!
//! Needs arms that `simplify_cfg` has joined into single blocks.

use crate::Context;
use crate::analysis::size;
use crate::inspect::Inspect;
use crate::passes::simplify_cfg::has_own_successor;
use body::Likelihood;
use ir::{Binary, Block, Edge, Editor, Function, Op, Value};

/// An arm may be this long, if most of it costs nothing.
const MAX_LENGTH: usize = 28;
const MAX_SELECTS: usize = 3;

pub fn convert_branches(editor: &mut Editor, context: &Context) {
    // Inner branches first, since converting one may leave an arm of the one around it.
    for head in editor.reverse_postorder().into_iter().rev() {
        if editor.has_block(head) && pays(editor, context, head) == Some(true) {
            editor.if_convert(head);
            if has_own_successor(editor, head) {
                editor.merge_successor(head);
            }
        }
    }
}

fn pays(editor: &Editor, context: &Context, head: Block) -> Option<bool> {
    let (branch, &[taken, other]) = (&editor[editor.terminator(head)], editor.outgoing(head)) else { return None };
    if branch.op != Op::Branch || [taken, other].iter().any(|&edge| editor.likelihood(edge) == Likelihood::Rare) {
        return None;
    }
    let ((first, first_cost), (second, second_cost)) = (arm(editor, taken)?, arm(editor, other)?);
    let join = Some(editor.target(first)).filter(|&join| join == editor.target(second))?;
    let mut selects = 0;
    for phi in editor.phis(join) {
        let inputs = [editor.input(phi, first), editor.input(phi, second)];
        if inputs[0] != inputs[1] {
            selects += 1;
            let (ty, test) = (editor.ty(phi), &editor[branch.args[0]]);
            let is_extreme =
                matches!(test.op, Op::FloatCompare(_)) && inputs.iter().all(|input| test.args.contains(input));
            let is_cheap = if ty.is_float() { context.costs.selects_floats || is_extreme } else { ty.is_int() };
            (is_cheap && ty.bits() <= 64 && selects <= MAX_SELECTS).then_some(())?;
        }
    }
    Some(first_cost + second_cost + selects <= context.costs.branch)
}

/// The edge by which an arm reaches the join, and the cost of always running what lies on the way.
fn arm(editor: &Editor, edge: Edge) -> Option<(Edge, usize)> {
    let block = editor.target(edge);
    if editor.incoming(block).len() > 1 {
        return Some((edge, 0));
    }
    let mut cost = 0;
    for inst in editor.insts(block).take(MAX_LENGTH) {
        if editor[inst].op == Op::Jump && editor.label(block).is_none() {
            return Some((editor.outgoing(block)[0], cost));
        }
        cost += is_harmless(editor, inst).then(|| size::of_inst(editor, inst))?;
    }
    None
}

fn is_harmless(editor: &Editor, value: Value) -> bool {
    let inst = &editor[value];
    let is_slow = matches!(inst.op, Op::ThreadLocal(_))
        || matches!(inst.op, Op::Binary(op) if op.is_division() || op == Binary::Mul && inst.ty.bits() > 64);
    // Floating-point arithmetic raises flags that the program can test.
    let is_integer = inst.ty.is_int() && inst.args.iter().all(|&arg| editor.ty(arg).is_int());
    inst.op.is_pure() && is_integer && !is_slow && !Function::can_fault(editor, value)
}
