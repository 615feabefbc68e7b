//! Lowering of `expect`: turns `__builtin_expect` into the likelihood of edges, and removes it so that it hides nothing
//! from other passes.
//!
//! Needs `promote`, so that the hint reaches its branch as a value.

use crate::Context;
use crate::inspect::Inspect;
use body::Likelihood;
use ir::{Code, Editor, Op, Value};
use smallvec::SmallVec;

/// How many conversions and comparisons may lie between the hint and its branch.
const DEPTH: u32 = 8;

pub fn expect(editor: &mut Editor, _: &Context) {
    let hints: Vec<Value> = editor.all_insts().filter(|&inst| editor[inst].op == Op::Expect).collect();
    if hints.is_empty() {
        return;
    }
    for block in editor.blocks().collect::<Vec<_>>() {
        let terminator = &editor[editor.terminator(block)];
        if matches!(terminator.op, Op::Branch | Op::Switch)
            && let Some(value) = expected(editor, terminator.args[0], DEPTH)
        {
            let likely = editor.edge_for(block, value);
            for edge in editor.outgoing(block).to_vec().into_iter().filter(|&edge| edge != likely) {
                editor.set_likelihood(edge, Likelihood::Rare);
            }
        }
    }
    for hint in hints {
        editor.replace_with_equal(hint, editor[hint].args[0]);
    }
}

fn expected(code: &Code, value: Value, depth: u32) -> Option<u128> {
    let inst = &code[value];
    match inst.op {
        Op::Expect => code.unsigned(inst.args[1]),
        op if op.is_pure() && depth > 0 => {
            let args: Option<SmallVec<[_; 3]>> =
                inst.args.iter().map(|&arg| Some((code.ty(arg), expected(code, arg, depth - 1)?))).collect();
            ir::eval::fold(op, inst.ty, inst.flags, &args?)
        }
        _ => inst.as_constant(),
    }
}
