//! The Hexagon side of calls and returns.

use super::build::Builder;
use crate::opcode::Mnemonic::*;
use crate::opcode::Width;
use crate::registers::{CALL_CLOBBERS, SP, r};
use crate::{Hexagon, abi, frame};
use codegen::frame::read;
use codegen::select::{self, Address, Assignment, Base, Convention, Selector};
use ir::{Error, Param, Passing, Signature};
use mir::Operand::{self, Imm};
use mir::{Editor, Register, RegisterSet, Traits, Value};

/// The epilogue leaves it alone, and it holds no argument.
const TAIL_CALLEE: Register = r(6);
/// The run-time library has a faster version of each, under a longer name.
const TUNED: [&str; 10] = [
    "__divsi3",
    "__udivsi3",
    "__modsi3",
    "__umodsi3",
    "__divdi3",
    "__udivdi3",
    "__moddi3",
    "__umoddi3",
    "__divsf3",
    "__divdf3",
];

impl Convention for Hexagon {
    fn assign(&self, signature: &Signature) -> Assignment {
        abi::assign(signature)
    }

    fn extend(&self, selector: &mut Selector, value: Value, is_signed: bool) -> Value {
        Builder(selector).extended(value, is_signed)
    }

    fn pass_on_stack(&self, selector: &mut Selector, value: Value, param: &Param, offset: u64) {
        let mut builder = Builder(selector);
        let Passing::ByValue { size, align } = param.passing else { return builder.store_argument(value, offset, 4) };
        let source = Address::of(Base::Value(builder.reg(value)));
        for (start, ty) in Selector::pieces(size, align.min(8)) {
            let part = builder.temp(ty);
            builder.load_from(part, source.plus(start.into()));
            builder.store_argument(part, offset + u64::from(start), ty.bytes());
        }
    }

    fn call(&self, selector: &mut Selector, call: &select::Call) {
        let mut inst = Call.inst(call.defs);
        let callee = selector.callee(call, TAIL_CALLEE);
        inst.operands.push(tuned(&mut selector.function, callee));
        inst.operands.extend_from_slice(call.uses);
        (inst.traits, inst.clobbers) = match call.is_tail {
            true => (Traits::CALL | Traits::TERMINATOR | Traits::RETURN, RegisterSet::EMPTY),
            false => (Traits::CALL, CALL_CLOBBERS),
        };
        selector.emit(inst);
    }

    fn leave(&self, selector: &mut Selector, _: &[Value], uses: &[Operand]) -> Result<(), Error> {
        Builder(selector).check_guard();
        selector.emit(Return.inst(uses).with_traits(Traits::TERMINATOR | Traits::RETURN));
        Ok(())
    }

    fn enter(&self, selector: &mut Selector) -> Vec<(Value, Register)> {
        let saved = selector.variadic_area.map(|area| Builder(selector).save_variadic(area)).unwrap_or_default();
        Builder(selector).set_guard();
        saved
    }

    fn plan_frame(&self, function: &mut Editor) {
        frame::plan(function);
    }
}

fn tuned(function: &mut Editor, callee: Operand) -> Operand {
    let Operand::Routine(index) = callee else { return callee };
    let name = TUNED.iter().find(|&&name| name == function.routines[index as usize]);
    name.map_or(callee, |name| Operand::Routine(function.routine(&format!("__hexagon{}", &name[1..]))))
}

impl Builder<'_, '_> {
    /// Stores at least so many bytes of the value's register.
    fn store_argument(&mut self, value: Value, offset: u64, bytes: u32) {
        let width = Width::holding(self.ty(value).bytes().max(bytes), true);
        let operands = [width.operand(), read(SP), Imm(offset as i64), self.source(value)];
        self.op(Store, &operands).traits = Traits::EFFECT;
    }
}
