//! Operations on the stack itself: dynamic allocation, the guard, variadic arguments, and the frames of callers.

use super::build::Builder;
use crate::abi::{ARGUMENT_REGISTERS, Taken};
use crate::frame::STACK_ALIGNMENT;
use crate::opcode::Mnemonic::*;
use crate::registers::{FP, LR, SP, r, units};
use codegen::frame::{read, write};
use codegen::select::{Address, Base};
use ir::{SlotData, Type};
use mir::Operand::{self, Imm};
use mir::{Register, Slot, Traits, Value};

const SAVE_AREA_BYTES: i64 = 4 * ARGUMENT_REGISTERS as i64;

impl Builder<'_, '_> {
    pub fn alloca(&mut self, result: Value, size: Value, align: u32) {
        let (align, top) = (i64::from(align.max(STACK_ALIGNMENT)), self.temp(Type::I32));
        self.stack_save(top);
        let size = self.source(size);
        let mut top = self.word(Sub, &[Operand::using(top), size]);
        // The outgoing arguments move down too. Rounding their size up to the alignment must not eat into the memory.
        if align > STACK_ALIGNMENT.into() {
            top = self.word(AddImm, &[top, Imm(-align)]);
        }
        self.function.frame.is_dynamic = true;
        self.op(AndImm, &[write(SP), top, Imm(-align)]).traits = Traits::EFFECT;
        self.define(StackTop, result, &[read(SP), Imm(align)]).traits = Traits::EFFECT;
    }

    pub fn stack_save(&mut self, result: Value) {
        self.define(Move, result, &[read(SP)]).traits = Traits::EFFECT;
    }

    pub fn stack_restore(&mut self, value: Value) {
        self.function.frame.is_dynamic = true;
        let value = self.source(value);
        self.op(Move, &[write(SP), value]).traits = Traits::EFFECT;
    }

    fn loaded(&mut self, address: Address) -> Value {
        let result = self.temp(Type::I32);
        self.load_from(result, address);
        result
    }

    fn secret(&mut self) -> Value {
        let (address, name) = (self.temp(Type::I32), Operand::Routine(self.function.routine("__stack_chk_guard")));
        self.address_of(address, name, false);
        self.loaded(Address::of(Base::Value(address)))
    }

    pub fn set_guard(&mut self) {
        let Some(guard) = self.guard else { return };
        let secret = self.secret();
        self.store_to(Address::of(Base::Slot(guard)), secret);
    }

    pub fn check_guard(&mut self) {
        let Some(guard) = self.guard else { return };
        let compared = [self.loaded(Address::of(Base::Slot(guard))), self.secret()].map(Operand::using);
        let is_intact = self.predicate(Equal, &compared);
        let fail = Operand::Routine(self.function.routine("__stack_chk_fail"));
        let call = self.op(Call, &[fail, is_intact, Imm(0)]);
        (call.traits, call.clobbers) = (Traits::CALL | Traits::PREDICATED, units(LR));
    }

    /// A `va_list` has the next argument in the save area, the end of that area, and the next argument on the stack.
    pub fn va_start(&mut self, list: Value) {
        let data = SlotData::new(SAVE_AREA_BYTES as u64, STACK_ALIGNMENT);
        let area = self.variadic_area.unwrap_or_else(|| self.function.slots.push(data));
        self.variadic_area = Some(area);
        let (taken, stack) = (Taken::by(&self.function.signature.params), self.assignment.stack as i64);
        let (list, rest) = (Address::of(Base::Value(self.reg(list))), self.callers_slot(stack));
        let fields = [(area, 4 * i64::from(taken.registers)), (area, SAVE_AREA_BYTES), (rest, 0)];
        for ((slot, offset), field) in fields.into_iter().zip([0, 4, 8]) {
            let address = self.temp(Type::I32);
            self.define(AddImm, address, &[Operand::Slot(slot, 0), Imm(offset)]);
            self.store_to(list.plus(field), address);
        }
    }

    /// Saves the argument registers that no parameter names.
    pub fn save_variadic(&mut self, area: Slot) -> Vec<(Value, Register)> {
        let first = Taken::by(&self.function.signature.params).registers;
        let save = |number: u8| {
            let value = self.temp(Type::I32);
            self.store_to(Address::of(Base::Slot(area)).plus(4 * i64::from(number)), value);
            (value, r(number))
        };
        (first..ARGUMENT_REGISTERS).map(save).collect()
    }

    pub fn frame_address(&mut self, result: Value, depth: u32) {
        self.function.frame.has_frame_pointer = true;
        let own = self.temp(Type::I32);
        self.define(Move, own, &[read(FP)]);
        let frame = (0..depth).fold(own, |frame, _| self.loaded(Address::of(Base::Value(frame))));
        self.assign(result, frame);
    }

    pub fn return_address(&mut self, result: Value, depth: u32) {
        let frame = self.temp(Type::I32);
        self.frame_address(frame, depth);
        self.load_from(result, Address::of(Base::Value(frame)).plus(4));
    }
}
