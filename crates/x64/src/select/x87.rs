//! `long double` arithmetic. Its values live in SSE registers, and visit the x87 stack through memory.

use super::build::Builder;
use crate::opcode::Memory;
use crate::opcode::Mnemonic::{self, *};
use crate::opcode::Width::{self, *};
use codegen::select::{Address, Base};
use ir::{Op, Type};
use mir::{Operand, Traits, Value};

/// The bits of the control word that make the x87 round towards zero.
const TRUNCATING: i64 = 0xc00;

impl Builder<'_, '_> {
    fn scratch_address(&mut self) -> Address {
        Address::of(Base::Slot(self.scratch()))
    }

    /// The stack is hidden state, so each step is an effect.
    fn step(&mut self, mnemonic: Mnemonic) {
        self.op(mnemonic, Quad, &[]).traits = Traits::EFFECT;
    }

    pub fn x87_push(&mut self, value: Value) {
        let (ty, width) = (self.ty(value), self.width(value));
        let mnemonic = if ty == Type::F80 { X87LoadLong } else { X87Load };
        if let Op::Const(bits) = self.definition(value) {
            self.emit(mnemonic.with_memory(width, &[], Memory::Constant(bits.get()))).traits = Traits::EFFECT;
        } else if self.is_foldable_load(value) {
            self.op_loading(mnemonic, width, &[], value).traits |= Traits::EFFECT;
        } else {
            let (scratch, value) = (self.scratch_address(), self.using(value));
            self.write(if ty == Type::F80 { VMov } else { FMov }, width, &[value], scratch);
            self.write(mnemonic, width, &[], scratch);
        }
    }

    pub fn x87_pop(&mut self, result: Value) {
        let (scratch, width) = (self.scratch_address(), self.width(result));
        self.write(if self.ty(result) == Type::F80 { X87StoreLong } else { X87Store }, width, &[], scratch);
        self.load_from(result, scratch, Traits::empty());
    }

    pub fn x87_drop(&mut self) {
        self.step(X87Drop);
    }

    pub fn x87_operation(&mut self, mnemonic: Mnemonic, result: Value, operands: &[Value]) {
        operands.iter().for_each(|&operand| self.x87_push(operand));
        self.step(mnemonic);
        self.x87_pop(result);
    }

    pub fn x87_compare(&mut self, left: Value, right: Value) {
        self.x87_push(right);
        self.x87_push(left);
        self.step(X87Cmp);
    }

    pub fn x87_from_int(&mut self, result: Value, value: Value) {
        let (scratch, width) = (self.scratch_address(), self.width(value));
        self.store_to(scratch, value);
        self.write(X87LoadInt, width, &[], scratch);
        self.x87_pop(result);
    }

    pub fn x87_to_int(&mut self, result: Value, value: Value, width: Width) {
        self.x87_push(value);
        let scratch = self.scratch_address();
        let (old_mode, new_mode) = (scratch.plus(8), scratch.plus(10));
        self.write(X87SaveMode, Word, &[], old_mode);
        self.write(X87SaveMode, Word, &[], new_mode);
        self.write(Or, Word, &[Operand::Imm(TRUNCATING)], new_mode);
        self.write(X87SetMode, Word, &[], new_mode);
        self.write(X87StoreInt, width, &[], scratch);
        self.write(X87SetMode, Word, &[], old_mode);
        self.load_from(result, scratch, Traits::empty());
    }
}
