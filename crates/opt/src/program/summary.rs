//! What callers want to know of a function, found once when its early passes end.

use super::Program;
use crate::inspect::Inspect;
use ir::{Attributes, Code, Flags, Op, Value};

#[derive(Clone, Copy, Default)]
pub struct Summary {
    /// What the body shows to be true of every call. Never `WILL_RETURN`: a call that could be dropped would take its
    /// callee's stops with it.
    pub attributes: Attributes,
    /// Nothing in it depends on having a frame of its own.
    pub is_inlinable: bool,
}

impl Summary {
    pub fn of(code: &Code, program: &Program) -> Summary {
        let mut attributes = Attributes::NO_WRITES | Attributes::NO_RETURN | Attributes::NO_UNWIND;
        let mut is_inlinable = code.blocks().all(|block| code.label(block).is_none()) && !code.calls_setjmp();
        for value in code.all_insts() {
            let inst = &code[value];
            match inst.op {
                Op::Return => attributes -= Attributes::NO_RETURN,
                Op::Call if program.attributes(code, value).contains(Attributes::NO_WRITES) => {}
                Op::Store(access) | Op::MemCopy(access) | Op::MemSet(access)
                    if access.is_plain() && is_in_frame(code, inst.args[0]) => {}
                Op::Keep(..) | Op::Write(_) => {}
                op if op.has_effect() && !op.is_terminator() => attributes -= Attributes::NO_WRITES,
                _ => {}
            }
            is_inlinable &= !inst.flags.contains(Flags::MUST_TAIL)
                && !matches!(inst.op, Op::Alloca(_) | Op::VaStart | Op::IndirectJump)
                && (!matches!(inst.op, Op::FrameAddress(_) | Op::ReturnAddress(_))
                    || inst.flags.contains(Flags::NO_SANITIZE));
            if lets_exception_out(code, program, value) {
                attributes -= Attributes::NO_UNWIND;
            }
            // Assembly may return by itself.
            if inst.op == Op::Asm {
                attributes -= Attributes::NO_RETURN;
            }
        }
        Summary { attributes, is_inlinable }
    }
}

fn lets_exception_out(code: &Code, program: &Program, inst: Value) -> bool {
    let is_caught = || code[code.terminator(code.home(inst))].handlers().is_some_and(ir::Handlers::catches_all);
    match code[inst].op {
        Op::Call if code[inst].is_invoke() && is_caught() => false,
        Op::Call => !program.attributes(code, inst).contains(Attributes::NO_UNWIND),
        op => op == Op::Resume,
    }
}

fn is_in_frame(code: &Code, address: Value) -> bool {
    let bases =
        std::iter::successors(Some(address), |&inner| (code[inner].op == Op::Offset).then(|| code[inner].args[0]));
    bases.take(4).any(|base| matches!(code[base].op, Op::Slot(_)))
}
