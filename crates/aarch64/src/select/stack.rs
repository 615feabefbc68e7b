//! Operations on the stack itself: dynamic allocation, variadic arguments, and the frames of callers.

use super::build::Builder;
use crate::abi::{ARGUMENT_REGISTERS, Taken};
use crate::frame::STACK_ALIGNMENT;
use crate::opcode::Mnemonic::{self, *};
use crate::opcode::Size::X;
use crate::registers::{FP, LR, SP, v, x};
use codegen::frame::{read, write};
use codegen::select::{Address, Base};
use ir::{Attributes, SlotData, Type};
use mir::Operand::{self, Imm};
use mir::{Register, Slot, Traits, Value};

/// The register save area has the integer registers, and then the floating-point ones.
const INTEGERS_END: i64 = 8 * ARGUMENT_REGISTERS as i64;
const FLOATS_END: i64 = INTEGERS_END + 16 * ARGUMENT_REGISTERS as i64;

impl Builder<'_, '_> {
    pub fn alloca(&mut self, result: Value, size: Value, align: u32) {
        let (align, top) = (i64::from(align.max(STACK_ALIGNMENT)), self.temp(Type::I64));
        self.stack_save(top);
        let size = self.using(size);
        let mut top = self.derive(Sub, X, &[Operand::using(top), size, Imm(0)]);
        // The outgoing arguments move down too. Rounding their size up to the alignment must not eat into the memory.
        if align > STACK_ALIGNMENT.into() {
            top = self.derive(Mnemonic::Address, X, &[top, Imm(-align)]);
        }
        self.function.frame.is_dynamic = true;
        if self.function.signature.attributes.contains(Attributes::PROBE_STACK) {
            let top = self.derive(AndImm, X, &[top, Imm(-align)]);
            self.op(Probe, X, &[write(SP), top]).traits = Traits::EFFECT | Traits::CAN_FAULT;
        } else {
            self.op(AndImm, X, &[write(SP), top, Imm(-align)]).traits = Traits::EFFECT;
        }
        self.define(StackTop, result, &[Imm(align)]).traits = Traits::EFFECT;
    }

    pub fn stack_save(&mut self, result: Value) {
        self.define(AddImm, result, &[read(SP), Imm(0)]).traits = Traits::EFFECT;
    }

    pub fn stack_restore(&mut self, value: Value) {
        self.function.frame.is_dynamic = true;
        let value = self.using(value);
        self.op(AddImm, X, &[write(SP), value, Imm(0)]).traits = Traits::EFFECT;
    }

    fn secret(&mut self) -> Value {
        let (secret, name) = (self.temp(Type::I64), Operand::Routine(self.function.routine("__stack_chk_guard")));
        self.define(LoadGuard, secret, &[name]);
        secret
    }

    pub fn set_guard(&mut self) {
        let Some(guard) = self.guard else { return };
        let secret = self.secret();
        self.store_to(Address::of(Base::Slot(guard)), secret);
    }

    pub fn check_guard(&mut self) {
        let Some(guard) = self.guard else { return };
        let (found, secret) = (self.temp(Type::I64), self.secret());
        self.load_from(Load, Type::I64, found, Address::of(Base::Slot(guard)));
        let fail = Operand::Routine(self.function.routine("__stack_chk_fail"));
        let check = self.op(CheckGuard, X, &[Operand::using(found), Operand::using(secret), fail]);
        (check.traits, check.clobbers) = (Traits::CALL, crate::registers::unit(LR));
    }

    /// A `va_list` has the next argument on the stack, the ends of the two save areas, and how far before those
    /// the next arguments are.
    pub fn va_start(&mut self, list: Value) {
        let area = self.variadic_area.unwrap_or_else(|| self.function.slots.push(SlotData::new(FLOATS_END as u64, 16)));
        self.variadic_area = Some(area);
        let (taken, list) = (Taken::by(&self.function.signature.params), Address::of(Base::Value(self.reg(list))));
        let stack = self.assignment.stack as i64;
        let rest = self.callers_slot(stack);
        for ((slot, offset), field) in [(rest, 0), (area, INTEGERS_END), (area, FLOATS_END)].into_iter().zip([0, 8, 16])
        {
            let address = self.temp(Type::I64);
            self.define(Mnemonic::Address, address, &[Operand::Slot(slot, 0), Imm(offset)]);
            self.store_to(list.plus(field), address);
        }
        for (taken, size, field) in [(taken.integers, 8, 24), (taken.floats, 16, 28)] {
            let offset = self.known(Type::I32, (size * (i128::from(taken) - i128::from(ARGUMENT_REGISTERS))) as u128);
            self.store_to(list.plus(field), offset);
        }
    }

    /// Saves the argument registers that no parameter names.
    pub fn save_variadic(&mut self, area: Slot) -> Vec<(Value, Register)> {
        let taken = Taken::by(&self.function.signature.params);
        let integers = (taken.integers..ARGUMENT_REGISTERS).map(|n| (Type::I64, x(n), 8 * i64::from(n)));
        let has_floats = !self.function.signature.attributes.contains(Attributes::GENERAL_REGISTERS_ONLY);
        let floats = (taken.floats..ARGUMENT_REGISTERS)
            .filter(|_| has_floats)
            .map(|n| (Type::Packed(128), v(n), INTEGERS_END + 16 * i64::from(n)));
        let save = |(ty, register, offset)| {
            let value = self.temp(ty);
            self.store_to(Address::of(Base::Slot(area)).plus(offset), value);
            (value, register)
        };
        integers.chain(floats).map(save).collect()
    }

    pub fn frame_address(&mut self, result: Value, depth: u32) {
        self.function.frame.has_frame_pointer = true;
        let mut frame = self.temp(Type::I64);
        self.define(AddImm, frame, &[read(FP), Imm(0)]);
        for _ in 0..depth {
            let callers = self.temp(Type::I64);
            self.load_from(Load, Type::I64, callers, Address::of(Base::Value(frame)));
            frame = callers;
        }
        self.assign(result, frame);
    }

    pub fn return_address(&mut self, result: Value, depth: u32) {
        let frame = self.temp(Type::I64);
        self.frame_address(frame, depth);
        // The address may be signed, and only the link register can be stripped on every processor.
        self.emit(Load.with_memory(X, &[write(LR)], crate::opcode::Memory::Offset(Operand::using(frame), Imm(8))));
        self.op(StripLr, X, &[write(LR), read(LR)]);
        self.define(AddImm, result, &[read(LR), Imm(0)]);
    }
}
