//! Operations on the stack itself: dynamic allocation, variadic arguments, and the frames of callers.

use super::build::Builder;
use crate::abi::{INTEGER_ARGUMENTS, MICROSOFT_ARGUMENTS, VECTOR_ARGUMENTS, is_microsoft, registers_used};
use crate::frame::{GUARD_OFFSET, STACK_ALIGNMENT, read, write};
use crate::opcode::Memory;
use crate::opcode::Mnemonic::*;
use crate::opcode::Width::*;
use crate::registers::{RBP, RSP, xmm};
use codegen::select::{Address, Base};
use ir::{Attributes, Op, SlotData, Type};
use mir::Operand::{self, Imm};
use mir::{Register, Role, Slot, Traits, Value};

/// The register save area has the integer registers, and then the vector ones.
const VECTORS_START: i64 = 8 * INTEGER_ARGUMENTS.len() as i64;
const SAVE_AREA_SIZE: u64 = VECTORS_START as u64 + 16 * VECTOR_ARGUMENTS as u64;

impl Builder<'_, '_> {
    pub fn alloca(&mut self, result: Value, size: Value, align: u32) {
        self.function.frame.is_dynamic = true;
        let align = i64::from(align.max(STACK_ALIGNMENT));
        let size = self.extended(size, Type::I64, false);
        let size = self.immediate_or_reg(size);
        // The outgoing arguments move down too. Rounding their size up to the alignment must not eat into the memory.
        let slack = (align > STACK_ALIGNMENT.into()).then_some((Sub, Imm(align)));
        let mut top = self.temp(Type::I64);
        self.stack_save(top);
        for (mnemonic, operand) in [(Sub, size)].into_iter().chain(slack).chain([(And, Imm(-align))]) {
            top = self.derive(mnemonic, Quad, top, &[operand]);
        }
        if self.function.signature.attributes.contains(Attributes::PROBE_STACK) {
            self.op(Probe, Quad, &[write(RSP), Operand::using(top)]).traits = Traits::EFFECT | Traits::CAN_FAULT;
        } else {
            self.stack_restore(top);
        }
        self.op(StackTop, Quad, &[Operand::def(result), Imm(align)]).traits = Traits::EFFECT;
    }

    pub fn stack_save(&mut self, result: Value) {
        self.op(Mov, Quad, &[Operand::def(result), read(RSP)]).traits = Traits::EFFECT;
    }

    pub fn stack_restore(&mut self, value: Value) {
        self.function.frame.is_dynamic = true;
        let value = self.using(value);
        self.op(Mov, Quad, &[write(RSP), value]).traits = Traits::EFFECT;
    }

    pub fn set_guard(&mut self) {
        let Some(guard) = self.guard else { return };
        let secret = self.temp(Type::I64);
        self.op(LoadThread, Quad, &[Operand::def(secret), Imm(GUARD_OFFSET)]);
        self.store_to(Address::of(Base::Slot(guard)), secret);
    }

    pub fn check_guard(&mut self) {
        let Some(guard) = self.guard else { return };
        let scratch = Operand::virtual_reg(self.temp(Type::I64), Role::EarlyDef);
        let operands = [scratch, Operand::Routine(self.function.routine("__stack_chk_fail"))];
        let check = CheckGuard.with_memory(Quad, &operands, Memory::Direct(Operand::Slot(guard, 0)));
        self.emit(check.with_traits(Traits::CALL));
    }

    pub fn va_start(&mut self, list: Value) {
        if is_microsoft(self.function.signature) {
            return self.microsoft_va_start(list);
        }
        let area = self.variadic_area.unwrap_or_else(|| self.function.slots.push(SlotData::new(SAVE_AREA_SIZE, 16)));
        self.variadic_area = Some(area);
        let (integers, vectors) = registers_used(&self.assignment);
        let (list, rest) = (self.address(list, Type::I64), self.0.callers_slot(self.0.assignment.stack as i64));
        self.write(Mov, Long, &[Imm(8 * i64::from(integers))], list);
        self.write(Mov, Long, &[Imm(VECTORS_START + 16 * i64::from(vectors))], list.plus(4));
        for (slot, field) in [(rest, 8), (area, 16)] {
            let address = self.temp(Type::I64);
            self.materialise(Op::Slot(slot), address);
            self.store_to(list.plus(field), address);
        }
    }

    /// The list is the address of the next argument, once the registers are in the words that the caller left free.
    fn microsoft_va_start(&mut self, list: Value) {
        let named = self.function.signature.params.len() as i64;
        let area = self.variadic_area.unwrap_or_else(|| self.callers_slot(8 * named));
        self.variadic_area = Some(area);
        let (list, first) = (self.address(list, Type::I64), self.temp(Type::I64));
        self.materialise(Op::Slot(area), first);
        self.store_to(list, first);
    }

    /// Saves the argument registers that no parameter names.
    pub fn save_variadic(&mut self, area: Slot) -> Vec<(Value, Register)> {
        let (integers, vectors) = registers_used(&self.assignment);
        let integers = (integers..6).map(|n| (Type::I64, INTEGER_ARGUMENTS[usize::from(n)], 8 * i64::from(n)));
        let has_vectors = !self.function.signature.attributes.contains(Attributes::GENERAL_REGISTERS_ONLY);
        let vectors = (vectors..VECTOR_ARGUMENTS)
            .filter(|_| has_vectors)
            .map(|n| (Type::Packed(128), xmm(n), VECTORS_START + 16 * i64::from(n)));
        let unnamed = MICROSOFT_ARGUMENTS.into_iter().skip(self.function.signature.params.len());
        let places: Vec<_> = match is_microsoft(self.function.signature) {
            true => unnamed.zip(0..).map(|(register, n)| (Type::I64, register, 8 * n)).collect(),
            false => integers.chain(vectors).collect(),
        };
        let save = |(ty, register, offset)| {
            let value = self.temp(ty);
            self.store_to(Address::of(Base::Slot(area)).plus(offset), value);
            (value, register)
        };
        places.into_iter().map(save).collect()
    }

    pub fn frame_address(&mut self, result: Value, depth: u32) {
        self.function.frame.has_frame_pointer = true;
        let mut frame = self.temp(Type::I64);
        self.op(Mov, Quad, &[Operand::def(frame), read(RBP)]);
        for _ in 0..depth {
            let callers = self.temp(Type::I64);
            self.load_from(callers, Address::of(Base::Value(frame)), Traits::empty());
            frame = callers;
        }
        self.assign(result, frame);
    }

    pub fn return_address(&mut self, result: Value, depth: u32) {
        let address = if depth == 0 {
            Address::of(Base::Slot(self.callers_slot(-8)))
        } else {
            let frame = self.temp(Type::I64);
            self.frame_address(frame, depth);
            Address::of(Base::Value(frame)).plus(8)
        };
        self.load_from(result, address, Traits::empty());
    }
}
