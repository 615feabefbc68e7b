//! Gives `__builtin_constant_p` and `__builtin_object_size` their final answers, once inlining can show no more.

mod object_size;

use crate::Context;
use crate::inspect::Inspect;
use ir::{Code, Editor, Op, Value};
use smallvec::SmallVec;

/// How deep an expression over earlier answers may be. The C library's tests of buffer sizes take four levels.
const FOLD_DEPTH: u32 = 6;

pub fn answer_queries(editor: &mut Editor, context: &Context) {
    let is_query = |&inst: &Value| matches!(editor[inst].op, Op::IsConstant | Op::ObjectSize { .. });
    let mut queries: Vec<Value> = editor.all_insts().filter(is_query).collect();
    // Sizes come first, since programs ask whether they are constant.
    queries.sort_by_key(|&query| editor[query].op == Op::IsConstant);
    for query in queries {
        let answer = match editor[query].op {
            Op::ObjectSize { minimum, dynamic } => object_size::answer(editor, context, query, minimum, dynamic),
            _ => {
                let is_constant = folded(editor, editor[query].args[0], FOLD_DEPTH).is_some();
                editor.constant(editor.ty(query), is_constant.into())
            }
        };
        editor.replace_with_equal(query, answer);
    }
}

/// The constant that later passes will fold a value to.
fn folded(code: &Code, value: Value, depth: u32) -> Option<u128> {
    let inst = &code[value];
    if depth == 0 || !inst.op.is_pure() {
        return inst.as_constant();
    }
    let argument = |&arg: &Value| Some((code.ty(arg), folded(code, arg, depth - 1)?));
    let args: SmallVec<[_; 3]> = inst.args.iter().map(argument).collect::<Option<_>>()?;
    ir::eval::fold(inst.op, inst.ty, inst.flags, &args)
}
