//! The AArch64 side of calls and returns.

use super::build::Builder;
use crate::opcode::Mnemonic::*;
use crate::opcode::{Memory, Size};
use crate::registers::{CALL_CLOBBERS, CALLEE_SAVED, SECOND_SCRATCH, SP};
use crate::{Aarch64, abi, frame};
use codegen::frame::read;
use codegen::select::{self, Assignment, Base, Convention, Selector};
use ir::{Attributes, Error, Param, Passing, Signature};
use mir::{Editor, Operand, Register, RegisterSet, Traits, Value};

impl Convention for Aarch64 {
    fn assign(&self, signature: &Signature) -> Assignment {
        abi::assign(signature)
    }

    fn extend(&self, selector: &mut Selector, value: Value, is_signed: bool) -> Value {
        Builder(selector).extended(value, is_signed)
    }

    fn pass_on_stack(&self, selector: &mut Selector, value: Value, param: &Param, offset: u64) {
        let mut builder = Builder(selector);
        let Passing::ByValue { size, .. } = param.passing else { return builder.store_argument(value, offset) };
        let source = select::Address::of(Base::Value(builder.reg(value)));
        for (start, ty) in Selector::pieces(size, 8) {
            let part = builder.temp(ty);
            builder.load_from(Load, ty, part, source.plus(start.into()));
            builder.store_argument(part, offset + u64::from(start));
        }
    }

    fn call(&self, selector: &mut Selector, call: &select::Call) {
        let mut inst = Call.inst(Size::X, call.defs);
        inst.operands.push(selector.callee(call, SECOND_SCRATCH));
        inst.operands.extend_from_slice(call.uses);
        (inst.traits, inst.clobbers) = match call.is_tail {
            true => (Traits::CALL | Traits::TERMINATOR | Traits::RETURN, RegisterSet::EMPTY),
            false => (Traits::CALL, CALL_CLOBBERS | (CALLEE_SAVED - abi::callee_saved(call.signature))),
        };
        selector.emit(inst);
        // `longjmp` comes back by an indirect branch.
        if call.signature.attributes.contains(Attributes::RETURNS_TWICE)
            && selector.function.signature.attributes.contains(Attributes::MARK_BRANCH_TARGETS)
        {
            selector.emit(Landing.inst(Size::X, &[]).with_traits(Traits::EFFECT));
        }
    }

    fn leave(&self, selector: &mut Selector, _: &[Value], uses: &[Operand]) -> Result<(), Error> {
        Builder(selector).check_guard();
        let mut inst = Ret.inst(Size::X, uses).with_traits(Traits::TERMINATOR | Traits::RETURN);
        selector.preserve_vectors((8..32).map(crate::registers::v), ir::Type::F128);
        for (value, register) in selector.preserved.clone() {
            inst.operands.push(selector.put_in(value, register));
        }
        selector.emit(inst);
        Ok(())
    }

    fn enter(&self, selector: &mut Selector) -> Vec<(Value, Register)> {
        Builder(selector).set_guard();
        let saved = selector.variadic_area.map(|area| Builder(selector).save_variadic(area));
        saved.into_iter().flatten().chain(selector.preserved.iter().copied()).collect()
    }

    fn plan_frame(&self, function: &mut Editor) {
        frame::plan(function);
    }
}

impl Builder<'_, '_> {
    fn store_argument(&mut self, value: Value, offset: u64) {
        let memory = Memory::Offset(read(SP), Operand::Imm(offset as i64));
        let inst = Store.with_memory(Size::of(self.ty(value)), &[self.source(value)], memory);
        self.emit(inst.with_traits(Traits::EFFECT));
    }
}
