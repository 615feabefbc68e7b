//! Loads, stores, and updates of memory in place.

use super::build::{Builder, reading, writing};
use crate::opcode::Mnemonic::{self, *};
use crate::opcode::Width::{self, *};
use crate::registers::GENERAL;
use codegen::select::Address;
use ir::{Access, Binary, Op, Ordering, Type};
use mir::{Inst, Operand, Traits, Value};

impl Builder<'_, '_> {
    pub fn load(&mut self, result: Value, address: Value, access: Access) {
        let address = self.address(address, self.ty(result));
        self.load_from(result, address, if access.is_plain() { Traits::empty() } else { Traits::EFFECT });
    }

    /// An integer is zero-extended to the whole register.
    pub fn load_from(&mut self, result: Value, address: Address, traits: Traits) {
        let (bytes, width, def) = (self.ty(result).bytes(), self.width(result), Operand::def(result));
        let mnemonic = match bytes {
            1 | 2 if self.class(result) == GENERAL => Movzx,
            _ if self.class(result) == GENERAL => Mov,
            4 | 8 => FMov,
            16.. => VMov,
            10 => {
                let low = self.temp(Type::F64);
                self.read(FMov, Quad, &[Operand::def(low)], address, traits);
                let low = self.tied(low);
                return self.read(InsertExponent, Word, &[def, low], address.plus(8), traits);
            }
            _ => {
                let bits = self.temp(Type::int(8 * bytes));
                self.load_from(bits, address, traits);
                return self.assign(result, bits);
            }
        };
        self.read(mnemonic, width, &[def], address, traits);
    }

    fn read(&mut self, mnemonic: Mnemonic, width: Width, operands: &[Operand], address: Address, traits: Traits) {
        let memory = self.memory(address);
        self.emit(mnemonic.with_memory(width, operands, memory).with_traits(traits | reading(memory)));
    }

    pub fn write(&mut self, mnemonic: Mnemonic, width: Width, operands: &[Operand], address: Address) -> &mut Inst {
        let memory = self.memory(address);
        self.emit(mnemonic.with_memory(width, operands, memory).with_traits(writing(memory)))
    }

    pub fn store(&mut self, address: Value, value: Value, access: Access) {
        if access.ordering == Ordering::Sequential {
            let (value, old) = (self.as_integer(value), self.temp(Type::I64));
            self.exchange(Xchg, old, address, value);
        } else if !(access.is_plain() && self.update_in_place(address, value)) {
            let address = self.address(address, self.ty(value));
            self.store_to(address, value);
        }
    }

    pub fn store_to(&mut self, address: Address, value: Value) {
        let (bytes, width) = (self.ty(value).bytes(), self.width(value));
        let (mnemonic, source) = match bytes {
            _ if self.ty(value) == Type::I1 => {
                let byte = self.extended(value, Type::I8, false);
                (Mov, self.using(byte))
            }
            _ if self.class(value) == GENERAL || self.constant(value).is_some() || bytes < 4 => (
                Mov,
                self.immediate(value).map(Operand::Imm).unwrap_or_else(|| {
                    let bits = self.as_integer(value);
                    self.using(bits)
                }),
            ),
            4 | 8 => (FMov, self.using(value)),
            16.. => (VMov, self.using(value)),
            _ => {
                let (source, exponent) = (self.using(value), self.temp(Type::I16));
                self.op(ExtractExponent, Word, &[Operand::def(exponent), source]);
                self.write(FMov, Quad, &[source], address);
                return self.store_to(address.plus(8), exponent);
            }
        };
        self.write(mnemonic, width, &[source], address);
    }

    /// The same bits in a general register.
    pub fn as_integer(&mut self, value: Value) -> Value {
        if self.class(value) == GENERAL {
            return value;
        }
        let ty = Type::int(self.ty(value).bits());
        let bits = self.temp(ty);
        self.assign(bits, value);
        bits
    }

    /// Selects `*address = *address op operand` as one instruction, if that is what the store is.
    fn update_in_place(&mut self, address: Value, value: Value) -> bool {
        let mnemonic = match self.absorbable(value) {
            Op::Offset | Op::Binary(Binary::Add) => Add,
            Op::Binary(Binary::Sub) => Sub,
            Op::Binary(Binary::And) => And,
            Op::Binary(Binary::Or) => Or,
            Op::Binary(Binary::Xor) => Xor,
            Op::Binary(Binary::Shl) => Shl,
            Op::Binary(Binary::LShr) => Shr,
            Op::Binary(Binary::AShr) => Sar,
            _ => return false,
        };
        let [left, right, _] = self.args(value);
        let is_old = |value| self.is_foldable_load(value) && self.args(value)[0] == address;
        let (old, operand) = match mnemonic {
            Add | And | Or | Xor if is_old(right) => (right, left),
            Shl | Shr | Sar if self.immediate(right).is_none_or(|count| !(0..64).contains(&count)) => return false,
            _ if is_old(left) => (left, right),
            _ => return false,
        };
        let (operand, loc) = (self.immediate_or_reg(operand), self.loc_of(old));
        let (address, width) = (self.address(address, self.ty(value)), self.width(value));
        let inst = self.write(mnemonic, width, &[operand], address);
        inst.traits |= Traits::READS_MEMORY;
        inst.loc = loc.or(inst.loc);
        true
    }

    pub fn keep(&mut self, op: Op, value: Value) {
        let bytes = self.ty(value).bytes();
        let operands: &[Operand] = match self.immediate(value) {
            Some(constant) if self.ty(value) == Type::I1 => &[Operand::Imm(constant & 1), Operand::Imm(1)],
            Some(constant) => &[Operand::Imm(constant), Operand::Imm(bytes.into())],
            None => {
                let value = match self.ty(value) {
                    Type::I1 => self.extended(value, Type::I8, false),
                    _ if bytes < 4 => self.as_integer(value),
                    _ => value,
                };
                &[Operand::using(self.exact_reg(value))]
            }
        };
        self.emit(Inst::new(mir::Op::Generic(op), operands));
    }
}
