//! Instruction combining: rewrites each instruction to a simpler equal, by rules that look at it and at what defines
//! its arguments.
//!
//! The rules also settle on one form for each computation, which later passes rely on: a constant comes second, is
//! added rather than subtracted, and is the outermost part of an address.

mod address;
mod arithmetic;
mod bitwise;
mod choice;
mod compare;
mod convert;
mod floats;

use crate::Context;
use crate::build::{Builder, fold};
use crate::inspect::Inspect;
use cranelift_entity::{EntityRef, EntitySet};
use ir::{Binary, Editor, Flags, Inst, Op, Type, Value};

/// A bound on visits for each instruction, should rules ever undo each other.
const VISITS: usize = 32;

/// A binary operation on integers.
#[derive(Clone, Copy)]
struct Operation {
    op: Binary,
    ty: Type,
    flags: Flags,
    first: Value,
    second: Value,
}

#[derive(Default)]
struct Worklist {
    stack: Vec<Value>,
    queued: EntitySet<Value>,
}

impl Worklist {
    fn add(&mut self, editor: &Editor, values: impl IntoIterator<Item = Value>) {
        let fresh = values.into_iter().filter(|&value| editor.block_of(value).is_some() && self.queued.insert(value));
        self.stack.extend(fresh);
    }
}

pub fn combine(editor: &mut Editor, context: &Context) {
    // Unreachable code may define a value in terms of itself.
    editor.remove_unreachable();
    let mut work = Worklist::default();
    for block in editor.reverse_postorder().into_iter().rev() {
        work.add(
            editor,
            editor
                .insts_backwards(block)
                .filter(|&inst| !matches!(editor[inst].op, Op::Anchor | Op::Keep(..) | Op::Write(_) | Op::Jump)),
        );
    }
    for _ in 0..work.stack.len() * VISITS {
        let Some(inst) = work.stack.pop() else { break };
        work.queued.remove(inst);
        if editor.block_of(inst).is_none() {
            continue;
        }
        if editor.use_count(inst) == 0 && context.is_removable(editor, inst) {
            work.add(editor, editor[inst].args.iter().copied());
            editor.erase(inst);
            continue;
        }
        let first_new = editor.inst_limit();
        let is_phi = editor[inst].op == Op::Phi;
        let args = if is_phi { ir::Args::new() } else { editor[inst].args.clone() };
        let Some(equal) = simplify(&mut Builder::before(editor, inst), context, inst) else { continue };
        work.add(editor, editor.users(inst).into_iter().rev());
        if equal == inst {
            work.add(editor, [inst]);
        } else {
            editor.replace_with_equal(inst, equal);
        }
        work.add(editor, (first_new..editor.inst_limit()).rev().map(Value::new).chain(args));
    }
}

/// A value equal to the instruction's, or the instruction itself if a rule changed it in place.
fn simplify(build: &mut Builder, context: &Context, value: Value) -> Option<Value> {
    let Inst { op, ty, flags, ref args, .. } = build[value];
    if op.is_pure()
        && let Some(bits) = fold(build, &build[value])
    {
        return Some(build.constant(ty, bits));
    }
    let arg = |index: usize| args[index];
    match op {
        Op::Phi => choice::phi(build, value),
        Op::Select => choice::select(build, arg(0), arg(1), arg(2)),
        Op::Branch => choice::branch(build, value),
        Op::Load(access) if access.is_plain() => address::load(build, context, value),
        Op::Store(access) if access.is_plain() => convert::store(build, value),
        Op::MemCopy(_) | Op::MemMove(_) | Op::MemSet(_) => address::small_block(build, context, value),
        Op::IsConstant => build.unsigned(arg(0)).map(|_| build.constant(ty, 1)),
        Op::ExtractLane => convert::lane(build, arg(0), arg(1)),
        Op::Convert(conversion) => convert::convert(build, conversion, arg(0), ty),
        _ if ty.is_vector() => None,
        Op::Overflows(op) => arithmetic::never_overflows(build, op, arg(0), arg(1)).then(|| build.constant(ty, 0)),
        Op::Offset => address::offset(build, arg(0), arg(1)),
        Op::Compare(condition) => compare::compare(build, context, condition, arg(0), arg(1)),
        Op::Binary(op) if ty.is_int() => binary(build, Operation { op, ty, flags, first: arg(0), second: arg(1) }),
        Op::Binary(Binary::FDiv) => floats::divide(build, arg(0), arg(1)),
        Op::FloatCompare(condition) => floats::compare(build, condition, arg(0), arg(1)),
        _ => None,
    }
}

fn binary(build: &mut Builder, operation: Operation) -> Option<Value> {
    use Binary::*;
    let Operation { op, flags, first, second, .. } = operation;
    if op.is_commutative() && build.unsigned(first).is_some() && build.unsigned(second).is_none() {
        return Some(build.flagged(op, flags, second, first));
    }
    match op {
        Add | Sub | Or | Xor | Shl | LShr | AShr if build.unsigned(second) == Some(0) => Some(first),
        Add => arithmetic::add(build, operation),
        Sub => arithmetic::subtract(build, operation),
        Mul => arithmetic::multiply(build, operation),
        SDiv | UDiv | SRem | URem => arithmetic::divide(build, operation),
        And | Or | Xor => bitwise::logic(build, operation),
        Shl | LShr | AShr => bitwise::shift(build, operation),
        _ => None,
    }
}

impl Builder<'_, '_> {
    /// Replacing the one instruction that uses the value frees it.
    fn is_lone(&self, value: Value) -> bool {
        self.editor.use_count(value) == 1
    }
}
