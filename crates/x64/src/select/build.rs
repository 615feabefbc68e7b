//! Emits instructions whose last operand is an immediate, memory or a register, whichever comes cheapest.

use crate::opcode::{Memory, Mnemonic, Width};
use crate::registers::VECTOR;
use codegen::select::{Address, Base};
use ir::{Conversion, Features, Op, Type};
use mir::{Inst, Operand, Traits, Value};

codegen::declare_builder!();

/// The traits of an instruction that reads this memory.
pub fn reading(memory: Memory) -> Traits {
    match memory {
        Memory::Constant(_) => Traits::empty(),
        Memory::Direct(_) => Traits::READS_MEMORY,
        _ => Traits::READS_MEMORY | Traits::CAN_FAULT,
    }
}

/// The traits of an instruction that writes this memory.
pub fn writing(memory: Memory) -> Traits {
    match memory {
        Memory::Direct(Operand::Slot(..)) => Traits::EFFECT,
        _ => Traits::EFFECT | Traits::CAN_FAULT,
    }
}

impl Builder<'_, '_> {
    pub fn op(&mut self, mnemonic: Mnemonic, width: Width, operands: &[Operand]) -> &mut Inst {
        self.emit(mnemonic.inst(width, operands))
    }

    pub fn width(&self, value: Value) -> Width {
        Width::of(self.ty(value))
    }

    /// A constant that an instruction can hold.
    pub fn immediate(&self, value: Value) -> Option<i64> {
        self.constant(value).filter(|&constant| i32::try_from(constant).is_ok())
    }

    pub fn immediate_or_reg(&mut self, value: Value) -> Operand {
        self.immediate(value).map_or_else(|| self.using(value), Operand::Imm)
    }

    pub fn memory(&mut self, address: Address) -> Memory {
        let offset = address.offset as i32;
        let (base, offset) = match address.base {
            Base::None => (Operand::None, offset),
            Base::Value(value) => (self.using(value), offset),
            Base::Slot(slot) => (Operand::Slot(slot, offset), 0),
            Base::Symbol(symbol) => (Operand::Symbol(symbol, offset), 0),
        };
        match (base, address.index) {
            (_, Some(index)) => Memory::Indexed { base, index: self.using(index), offset, scale: 1 << address.shift },
            (Operand::Slot(..) | Operand::Symbol(..), None) => Memory::Direct(base),
            _ => Memory::Based(base, offset),
        }
    }

    pub fn memory_at(&mut self, address: Value, ty: Type) -> Memory {
        let address = self.address(address, ty);
        self.memory(address)
    }

    /// A load that can be absorbed here, and whose first `width` bytes are those of `value`.
    pub fn load_of(&self, mut value: Value, width: Width) -> Option<Value> {
        if self.absorbable(value) == Op::Convert(Conversion::Truncate) {
            value = self.args(value)[0];
        }
        (self.is_foldable_load(value) && self.ty(value).bytes() >= width.bytes()).then_some(value)
    }

    /// Emits an instruction that ends in what a load reads.
    pub fn op_loading(&mut self, mnemonic: Mnemonic, width: Width, operands: &[Operand], load: Value) -> &mut Inst {
        let memory = self.memory_at(self.args(load)[0], self.ty(load));
        let loc = self.loc_of(load);
        let inst = self.emit(mnemonic.with_memory(width, operands, memory).with_traits(reading(memory)));
        inst.loc = loc.or(inst.loc);
        inst
    }

    /// Emits an instruction that ends in `source`, from memory or from a register.
    pub fn op_from(&mut self, mnemonic: Mnemonic, width: Width, operands: &[Operand], source: Value) -> &mut Inst {
        if let Some(load) = self.load_of(source, width) {
            return self.op_loading(mnemonic, width, operands, load);
        }
        if let (Op::Const(bits), VECTOR) = (self.definition(source), self.class(source))
            && self.ty(source).is_float()
            && bits.get() != 0
        {
            return self.emit(mnemonic.with_memory(width, operands, Memory::Constant(bits.get())));
        }
        let mut inst = mnemonic.inst(width, operands);
        inst.operands.push(self.using(source));
        self.emit(inst)
    }

    pub fn in_place(&mut self, mnemonic: Mnemonic, width: Width, result: Value, value: Value, rest: &[Operand]) {
        let mut inst = mnemonic.inst(width, &[Operand::def(result), self.tied(value)]);
        inst.operands.extend_from_slice(rest);
        self.emit(inst);
    }

    /// The result takes its place, unless AVX gives the instruction three operands.
    pub fn left_operand(&mut self, result: Value, left: Value) -> Operand {
        let has_three_operands = self.class(result) == VECTOR && self.features().contains(Features::AVX);
        if has_three_operands { self.using(left) } else { self.tied(left) }
    }

    /// `result = left op right`.
    pub fn two_address(&mut self, mnemonic: Mnemonic, width: Width, result: Value, left: Value, right: Value) {
        match self.immediate(right).filter(|_| self.ty(right).is_int()) {
            Some(constant) => self.in_place(mnemonic, width, result, left, &[Operand::Imm(constant)]),
            None => {
                let left = self.left_operand(result, left);
                self.op_from(mnemonic, width, &[Operand::def(result), left], right);
            }
        }
    }

    /// Orders the operands of a commutative operation so that the one that needs no register is last.
    pub fn ordered(&self, left: Value, right: Value, width: Width) -> (Value, Value) {
        let cheapness = |value| match self.definition(value) {
            Op::Const(_) if self.immediate(value).is_some() || self.ty(value).is_float() => 2,
            _ => u8::from(self.load_of(value, width).is_some()),
        };
        if cheapness(left) > cheapness(right) { (right, left) } else { (left, right) }
    }

    /// A new value like `value`, computed from it in place.
    pub fn derive(&mut self, mnemonic: Mnemonic, width: Width, value: Value, rest: &[Operand]) -> Value {
        let result = self.temp_like(value);
        self.in_place(mnemonic, width, result, value, rest);
        result
    }
}
