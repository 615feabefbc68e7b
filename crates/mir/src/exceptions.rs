//! Invokes in machine IR.
//!
//! The unwinder enters an unwind edge straight from the call. So from selection on nothing with code lies between an
//! invoke and its `CheckUnwind`, which is then a jump along its first edge, and nothing on the second overwrites the
//! exception's registers before `ExceptionPointer` and `ExceptionSelector` have named them.

use crate::{Block, Code, Edge, Inst, InstId, Op, Operand, Symbol, Value};
use ir::{Detail, Flags, Param, Signature, Type};
use std::sync::Arc;

/// The call that a block's `CheckUnwind` asks about.
pub fn invoke_in(code: &Code, block: Block) -> Option<InstId> {
    (code[code.terminator(block)].op == Op::Generic(ir::Op::CheckUnwind)).then_some(())?;
    code.insts_backwards(block).find(|&inst| code[inst].flags.contains(Flags::INVOKE))
}

pub fn is_unwind_edge(code: &Code, edge: Edge) -> bool {
    let source = code.source(edge);
    code[code.terminator(source)].op == Op::Generic(ir::Op::CheckUnwind) && code.outgoing(source)[1] == edge
}

/// Brings the invokes of a function in the IR into that form, and numbers its types. Gives those, in order.
pub(crate) fn prepare(function: &mut ir::Function) -> Vec<Symbol> {
    let code = &function.body.code;
    let concerns = |&inst: &Value| matches!(code[inst].op, ir::Op::CheckUnwind | ir::Op::TypeId(_));
    let insts: Vec<Value> = code.all_insts().filter(concerns).collect();
    if insts.is_empty() {
        return Vec::new();
    }
    let mut types: Vec<Symbol> =
        insts.iter().filter_map(|&inst| code[inst].handlers()).flat_map(|it| it.types()).collect();
    types.sort_unstable();
    types.dedup();
    let mut editor = ir::Editor::new(function);
    for &inst in &insts {
        if let ir::Op::TypeId(ty) = editor[inst].op {
            // No selector is that of a type which no clause names.
            let id = types.binary_search(&ty).map_or(i32::MAX as u128, |index| index as u128 + 1);
            let id = editor.constant(Type::I32, id);
            editor.replace_with_equal(inst, id);
        }
    }
    for block in insts.into_iter().filter_map(|inst| editor.block_of(inst)).collect::<Vec<_>>() {
        match ir::invoke_in(&editor, block) {
            Some(invoke) => _ = editor.separate_outcomes(invoke),
            None => editor.remove_unwind_edge(block),
        }
    }
    editor.remove_unreachable();
    types
}

/// The call that a `Resume` becomes. It never returns.
pub(crate) fn resume(code: &ir::Code, resume: Value, routines: &mut Vec<String>) -> Inst {
    const ROUTINE: &str = "_Unwind_Resume";
    // Translation calls no other.
    routines.resize(1, ROUTINE.to_owned());
    let exception = code[resume].args[0];
    let signature = Signature { params: vec![Param::plain(code[exception].ty)], ..Signature::default() };
    let call = Inst::new(Op::Generic(ir::Op::Call), &[Operand::Routine(0), Operand::using(exception)]);
    Inst { detail: Some(Arc::new(Detail::Call(signature))), loc: code[resume].loc, ..call }
}
