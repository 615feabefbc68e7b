//! Constants and the addresses of symbols and slots.

use super::build::Builder;
use crate::opcode::Mnemonic::{self, *};
use ir::{Op, Relocatable, Symbol, ThreadModel, Type};
use mir::Operand::{self, Imm};
use mir::{Traits, Value};

impl Builder<'_, '_> {
    pub fn materialise(&mut self, leaf: Op, result: Value) {
        match leaf {
            Op::Const(bits) => {
                let constant = self.ty(result).signed(bits.get()) as i64;
                self.anywhere(if self.is_pair(result) { PairConstant } else { Constant }, result, &[Imm(constant)]);
            }
            Op::Slot(slot) => self.anywhere(AddImm, result, &[Operand::Slot(slot, 0), Imm(0)]),
            Op::Address(symbol, offset) => {
                let is_dso_local = self.context.unit.is_dso_local(symbol);
                if offset == 0 || is_dso_local || self.context.unit.relocatable == Relocatable::Static {
                    return self.address_of(result, Operand::Symbol(symbol, offset as i32), is_dso_local);
                }
                let start = self.temp(Type::I32);
                self.address_of(start, Operand::Symbol(symbol, 0), is_dso_local);
                self.define(AddImm, result, &[Operand::using(start), Imm(offset)]);
            }
            _ => unreachable!("{leaf:?} is no leaf"),
        }
    }

    fn anywhere(&mut self, mnemonic: Mnemonic, result: Value, sources: &[Operand]) {
        self.define(mnemonic, result, sources).traits = Traits::REMATERIALISABLE;
    }

    pub fn address_of(&mut self, result: Value, name: Operand, is_dso_local: bool) {
        match self.context.unit.relocatable {
            Relocatable::Static => self.anywhere(Constant, result, &[name]),
            _ if is_dso_local => self.anywhere(AddPc, result, &[name]),
            _ => self.through_table(LoadGot, result, name),
        }
    }

    fn through_table(&mut self, mnemonic: Mnemonic, result: Value, name: Operand) {
        let (table, start) = (self.temp(Type::I32), Operand::Routine(self.function.routine("_GLOBAL_OFFSET_TABLE_")));
        self.anywhere(AddPc, table, &[start]);
        self.define(mnemonic, result, &[Operand::using(table), name]);
    }

    /// A library finds its variables by their offsets too, so it must be loaded when the program starts.
    pub fn thread_local(&mut self, result: Value, symbol: Symbol) {
        let (name, thread) = (Operand::Symbol(symbol, 0), self.temp(Type::I32));
        self.anywhere(ThreadPointer, thread, &[]);
        if self.context.unit.thread_model(symbol) == ThreadModel::LocalExec {
            self.define(AddThreadOffset, result, &[Operand::using(thread), name]);
        } else {
            let offset = self.temp(Type::I32);
            self.through_table(LoadThreadGot, offset, name);
            self.define(Add, result, &[Operand::using(thread), Operand::using(offset)]);
        }
    }
}
