//! Loads, stores and atomic operations, and the addressing modes that they have.

use super::build::Builder;
use super::leaves::is_reachable;
use crate::immediate::{is_offset, is_pair_offset};
use crate::opcode::Mnemonic::{self, *};
use crate::opcode::{Extension, Memory, Size};
use crate::registers::{SCRATCH, SECOND_SCRATCH, unit};
use codegen::select::{Address, Base};
use ir::{Access, Op, Ordering, Type, Unit, Update};
use mir::Operand::{self, Imm};
use mir::{Role, Traits, Value};

/// An address with no base is one that is still being matched, or else a constant.
pub fn is_addressable(unit: &Unit, address: &Address, ty: Type) -> bool {
    let (size, Address { base, index, shift, offset }) = (Size::of(ty), *address);
    match (base, index) {
        (Base::None | Base::Value(_), Some(_)) => offset == 0 && (shift == 0 || shift == size as u8),
        (Base::None | Base::Value(_), None) => is_offset(offset, size),
        (Base::Slot(_), None) => i16::try_from(offset).is_ok(),
        // The relocation for the offset in the page counts in units of the access.
        (Base::Symbol(symbol), None) => {
            let is_aligned = (i64::from(unit.symbols[symbol].align) | offset) % size.bytes() == 0;
            is_aligned && is_reachable(unit, symbol, offset)
        }
        _ => false,
    }
}

fn faults(address: Address) -> Traits {
    if let Base::Slot(_) = address.base { Traits::empty() } else { Traits::CAN_FAULT }
}

/// An access that is not plain counts as both an effect and a read, which keeps it out of pairs.
fn strictness(access: Access) -> Traits {
    if access.is_plain() { Traits::empty() } else { Traits::EFFECT | Traits::READS_MEMORY }
}

const ATOMIC: Traits = Traits::EFFECT.union(Traits::READS_MEMORY).union(Traits::CAN_FAULT);

impl Builder<'_, '_> {
    pub fn memory(&mut self, address: Address) -> Memory {
        let base = match address.base {
            Base::None => Operand::using(self.known(Type::I64, 0)),
            Base::Value(value) => self.using(value),
            Base::Slot(slot) => Operand::Slot(slot, 0),
            Base::Symbol(symbol) => {
                let (page, symbol) = (self.temp(Type::I64), Operand::Symbol(symbol, address.offset as i32));
                self.define(Page, page, &[symbol]).traits = Traits::REMATERIALISABLE;
                return Memory::Offset(Operand::using(page), symbol);
            }
        };
        let Some(index) = address.index else { return Memory::Offset(base, Imm(address.offset)) };
        let (index, extension) = self.index(index);
        Memory::Indexed { base, index, how: extension.then_shift(address.shift.into()) }
    }

    /// An index register, which an access can extend from 32 bits.
    pub fn index(&mut self, value: Value) -> (Operand, Extension) {
        let extended = self.extension(value).filter(|(_, extension)| extension.from == Size::W);
        let (value, extension) = extended.unwrap_or((value, Extension::NONE));
        (self.using(value), extension)
    }

    pub fn load(&mut self, result: Value, address: Value, access: Access) {
        if access.ordering as u8 > Ordering::Relaxed as u8 {
            let (size, address) = (Size::of(self.ty(result)), self.using(address));
            self.op(LoadAcquire, size, &[Operand::def(result), address]).traits = ATOMIC;
        } else {
            let address = self.address(address, self.ty(result));
            self.load_from(Load, self.ty(result), result, address).traits |= strictness(access);
        }
    }

    /// Absorbs a load, and takes its position: that is where a fault is to be reported.
    pub fn load_extended(&mut self, result: Value, load: Value, is_signed: bool) {
        let mnemonic = match (is_signed, self.size(result)) {
            (false, _) => Load,
            (true, Size::W) => LoadSigned,
            (true, _) => LoadSignedX,
        };
        let (ty, loc) = (self.ty(load), self.loc_of(load));
        let inst = self.load_from(mnemonic, ty, result, self.address(self.args(load)[0], ty));
        inst.loc = loc.or(inst.loc);
    }

    pub fn load_from(&mut self, mnemonic: Mnemonic, ty: Type, result: Value, address: Address) -> &mut mir::Inst {
        let memory = self.memory(address);
        let inst = mnemonic.with_memory(Size::of(ty), &[Operand::def(result)], memory);
        self.emit(inst.with_traits(Traits::READS_MEMORY | faults(address)))
    }

    pub fn store(&mut self, address: Value, value: Value, access: Access) {
        if access.ordering as u8 > Ordering::Relaxed as u8 {
            let (size, operands) = (Size::of(self.ty(value)), [self.source(value), self.using(address)]);
            self.op(StoreRelease, size, &operands).traits = ATOMIC;
        } else {
            self.store_to(self.address(address, self.ty(value)), value).traits |= strictness(access);
        }
    }

    pub fn store_to(&mut self, address: Address, value: Value) -> &mut mir::Inst {
        let (size, memory) = (Size::of(self.ty(value)), self.memory(address));
        let is_zero = self.definition(value) == Op::Const(ir::Bits::new(0));
        let inst = match memory {
            Memory::Offset(_, Imm(offset)) if is_zero && size == Size::Q && is_pair_offset(offset, Size::X) => {
                StorePair.with_memory(Size::X, &[Operand::None; 2], memory)
            }
            _ => Store.with_memory(size, &[self.source(value)], memory),
        };
        self.emit(inst.with_traits(Traits::EFFECT | faults(address)))
    }

    pub fn atomic(&mut self, update: Update, result: Value, address: Value, operand: Value) {
        let combine = match update {
            Update::Add => Some(Add),
            Update::Sub => Some(Sub),
            Update::And => Some(And),
            Update::Or => Some(Orr),
            Update::Xor => Some(Eor),
            _ => None,
        };
        let sources = [self.source(operand), combine.map_or(Operand::None, |mnemonic| Imm(mnemonic as i64))];
        self.exclusive_loop(AtomicLoop, result, address, sources);
    }

    pub fn compare_exchange(&mut self, result: Value, address: Value, expected: Value, new: Value) {
        let expected = self.extended(expected, false);
        let sources = [self.source(expected), self.source(new)];
        self.exclusive_loop(CompareExchange, result, address, sources);
    }

    /// The loop is one instruction until it is encoded, since a spill inside it could make it fail for ever.
    fn exclusive_loop(&mut self, mnemonic: Mnemonic, result: Value, address: Value, [first, second]: [Operand; 2]) {
        let operands = [Operand::virtual_reg(result, Role::EarlyDef), self.using(address), first, second];
        let size = Size::of(self.ty(result));
        let inst = self.op(mnemonic, size, &operands);
        (inst.traits, inst.clobbers) = (ATOMIC, unit(SCRATCH) | unit(SECOND_SCRATCH));
    }
}
