//! Loads, stores and compare-exchanges, and the addressing modes that they have.

use super::build::Builder;
use crate::opcode::Mnemonic::{self, *};
use crate::opcode::Width;
use crate::registers::{SCRATCH, units};
use codegen::select::{Address, Base};
use ir::{Access, Relocatable, Type, Unit};
use mir::Operand::{self, Imm};
use mir::{Role, Traits, Value};
use smallvec::{SmallVec, smallvec};

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Offset,
    Indexed,
    Absolute,
    Scaled,
}

const LOADS: [Mnemonic; 4] = [Load, LoadIndexed, LoadAbsolute, LoadScaled];
const STORES: [Mnemonic; 4] = [Store, StoreIndexed, StoreAbsolute, StoreScaled];

/// An address with no base is one that is still being matched, or else a constant.
pub fn is_addressable(unit: &Unit, &Address { base, index, shift, offset }: &Address) -> bool {
    i32::try_from(offset).is_ok()
        && shift <= 3
        && match base {
            Base::Symbol(_) => unit.relocatable == Relocatable::Static,
            Base::Slot(_) => index.is_none() && i16::try_from(offset).is_ok(),
            Base::None | Base::Value(_) => index.is_none() || offset == 0,
        }
}

fn faults(address: Address) -> Traits {
    if let Base::Slot(_) = address.base { Traits::empty() } else { Traits::CAN_FAULT }
}

/// An access that is not plain counts as both an effect and a read, which keeps all others on their side of it.
fn strictness(access: Access) -> Traits {
    if access.is_plain() { Traits::empty() } else { Traits::EFFECT | Traits::READS_MEMORY }
}

impl Builder<'_, '_> {
    fn memory(&mut self, Address { base, index, shift, offset }: Address) -> (Mode, SmallVec<[Operand; 3]>) {
        let (index, shift) = (index.map(|index| self.source(index)), Imm(shift.into()));
        let absolute =
            if let Base::Symbol(symbol) = base { Operand::Symbol(symbol, offset as i32) } else { Imm(offset) };
        match (base, index) {
            (Base::Value(base), None) => (Mode::Offset, smallvec![self.source(base), Imm(offset)]),
            (Base::Value(base), Some(index)) => (Mode::Indexed, smallvec![self.source(base), index, shift]),
            (Base::Slot(slot), _) => (Mode::Offset, smallvec![Operand::Slot(slot, 0), Imm(offset)]),
            (_, None) => (Mode::Absolute, smallvec![absolute]),
            (_, Some(index)) => (Mode::Scaled, smallvec![index, shift, absolute]),
        }
    }

    pub fn load(&mut self, result: Value, address: Value, access: Access) {
        let address = self.address(address, self.ty(result));
        self.load_from(result, address).traits |= strictness(access);
    }

    /// Absorbs a load, and takes its position: that is where a fault is to be reported.
    pub fn load_extended(&mut self, result: Value, load: Value, is_signed: bool) {
        let (ty, loc) = (self.ty(load), self.loc_of(load));
        let inst = self.load_as(Width::holding(ty.bytes(), is_signed), result, self.address(self.args(load)[0], ty));
        inst.loc = loc.or(inst.loc);
    }

    pub fn load_from(&mut self, result: Value, address: Address) -> &mut mir::Inst {
        self.load_as(Width::holding(self.ty(result).bytes(), false), result, address)
    }

    fn load_as(&mut self, width: Width, result: Value, address: Address) -> &mut mir::Inst {
        let (mode, mut operands) = self.memory(address);
        operands.insert(0, width.operand());
        let inst = self.define(LOADS[mode as usize], result, &operands);
        inst.traits = Traits::READS_MEMORY | faults(address);
        inst
    }

    pub fn store(&mut self, address: Value, value: Value, access: Access) {
        self.store_to(self.address(address, self.ty(value)), value).traits |= strictness(access);
    }

    pub fn store_to(&mut self, address: Address, value: Value) -> &mut mir::Inst {
        let (ty, (mode, mut operands)) = (self.ty(value), self.memory(address));
        let bytes = i64::from(ty.bytes());
        let is_near = mode == Mode::Offset && address.offset % bytes == 0 && (0..64 * bytes).contains(&address.offset);
        let constant = self.constant(value).filter(|_| is_near && !self.is_pair(value));
        operands.insert(0, Width::stored(ty).operand());
        operands.push(constant.map_or_else(|| self.source(value), Imm));
        let inst = self.op(if constant.is_some() { StoreImm } else { STORES[mode as usize] }, &operands);
        inst.traits = Traits::EFFECT | faults(address);
        inst
    }

    /// Only words and pairs can be locked, so a narrower value is changed within its word.
    pub fn compare_exchange(&mut self, result: Value, address: Value, expected: Value, new: Value) {
        let (ty, address) = (self.ty(result), self.source(address));
        if self.is_pair(result) {
            let sources = [address, self.using(expected), self.using(new)];
            return self.locked_loop(result, &sources);
        }
        let [expected, new] = [expected, new].map(|value| {
            let value = self.extended(value, false);
            self.source(value)
        });
        let (flipped, mask) =
            (self.word(Xor, &[expected, new]), self.word(Constant, &[Imm(ty.truncate(u128::MAX) as i64)]));
        if ty == Type::I32 {
            return self.locked_loop(result, &[address, expected, flipped, mask]);
        }
        let (aligned, byte) = (self.word(AndImm, &[address, Imm(-4)]), self.word(AndImm, &[address, Imm(3)]));
        let (shift, found) = (self.word(Asl, &[byte, Imm(3)]), self.temp(Type::I32));
        let [expected, flipped, mask] = [expected, flipped, mask].map(|bits| self.word(AslBy, &[bits, shift]));
        self.locked_loop(found, &[aligned, expected, flipped, mask]);
        self.define(LsrBy, result, &[Operand::using(found), shift]);
    }

    fn locked_loop(&mut self, found: Value, sources: &[Operand]) {
        let results = [found, self.new_predicate()].map(|result| Operand::virtual_reg(result, Role::EarlyDef));
        let inst = self.op(CompareExchange, &[&results, sources].concat());
        (inst.traits, inst.clobbers) = (Traits::EFFECT | Traits::READS_MEMORY | Traits::CAN_FAULT, units(SCRATCH));
    }
}
