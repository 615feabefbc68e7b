//! Emits instructions, and finds the cheapest form in which each can take an operand.

use crate::opcode::{Extension, Mnemonic, Shift, Size};
use ir::{Binary, Conversion, Op, Type};
use mir::{Inst, Operand, Value};

codegen::declare_builder!();

/// An extended operand may be shifted left by this much at most.
const EXTENDED_SHIFTS: i64 = 4;

impl Builder<'_, '_> {
    pub fn op(&mut self, mnemonic: Mnemonic, size: Size, operands: &[Operand]) -> &mut Inst {
        self.emit(mnemonic.inst(size, operands))
    }

    /// Defines `result` with an instruction of its size.
    pub fn define(&mut self, mnemonic: Mnemonic, result: Value, sources: &[Operand]) -> &mut Inst {
        let mut inst = mnemonic.inst(self.size(result), &[Operand::def(result)]);
        inst.operands.extend_from_slice(sources);
        self.emit(inst)
    }

    /// Defines a new integer, and gives the operand that uses it.
    pub fn derive(&mut self, mnemonic: Mnemonic, size: Size, sources: &[Operand]) -> Operand {
        let result = self.temp(Type::int(size.bits()));
        self.define(mnemonic, result, sources);
        Operand::using(result)
    }

    /// The size of the instructions that compute with a value.
    pub fn size(&self, value: Value) -> Size {
        Size::of(self.ty(value)).max(Size::W)
    }

    /// For a field that can name the zero register.
    pub fn source(&mut self, value: Value) -> Operand {
        if self.constant(value) == Some(0) { Operand::None } else { self.using(value) }
    }

    /// A constant, extended with zeros.
    pub fn unsigned(&self, value: Value) -> Option<u64> {
        self.constant(value).map(|bits| self.ty(value).truncate(bits as u128) as u64)
    }

    /// Whether it is as well to repeat a value's cheap operation inside this instruction, as others may too.
    fn is_foldable(&self, value: Value) -> bool {
        self.definition(value) != Op::Unknown && !self.is_needed(value) && self.may_sink_here(value)
    }

    /// The value as another one shifted by a constant.
    pub fn shifted(&self, value: Value) -> Option<(Value, Shift, i64)> {
        let bits = i64::from(self.ty(value).bits());
        let shifts = [(Binary::Shl, Shift::Left), (Binary::LShr, Shift::Right), (Binary::AShr, Shift::Arithmetic)];
        let found = shifts.into_iter().find_map(|(op, shift)| Some((self.split_constant(value, op)?, shift)));
        let ((inner, amount), shift) = found.filter(|_| self.is_foldable(value))?;
        (0..bits).contains(&amount).then_some((inner, shift, amount))
    }

    /// The value as a narrower one extended. A load does better to extend itself.
    pub fn extension(&self, value: Value) -> Option<(Value, Extension)> {
        if !self.is_foldable(value) {
            return None;
        }
        let (narrow, bits, is_signed) = match self.definition(value) {
            Op::Convert(kind @ (Conversion::ZeroExtend | Conversion::SignExtend)) => {
                let narrow = self.args(value)[0];
                (narrow, self.ty(narrow).bits(), kind == Conversion::SignExtend)
            }
            _ => {
                let (wide, mask) = self.split_constant(value, Binary::And)?;
                (wide, Some(mask.trailing_ones()).filter(|&ones| mask.count_ones() == ones)?, false)
            }
        };
        let is_load = self.is_foldable_load(narrow) && self.ty(narrow) != self.ty(value);
        (matches!(bits, 8 | 16 | 32) && !is_load)
            .then(|| (narrow, Extension { from: Size::holding(bits / 8), is_signed }))
    }

    /// The value as a narrower one extended and then shifted, and the field that says so.
    pub fn extended_shifted(&self, value: Value) -> Option<(Value, i64)> {
        let (extended, amount) = match self.shifted(value) {
            Some((inner, Shift::Left, amount @ ..=EXTENDED_SHIFTS)) => (inner, amount),
            _ => (value, 0),
        };
        self.extension(extended).map(|(narrow, extension)| (narrow, extension.then_shift(amount)))
    }

    /// The last two operands of an instruction that shifts its second source.
    pub fn shifted_source(&mut self, value: Value) -> [Operand; 2] {
        let (inner, shift, amount) = self.shifted(value).unwrap_or((value, Shift::Left, 0));
        [self.source(inner), Operand::Imm(shift.by(amount))]
    }

    /// Whether an instruction would rather have `left` as its second source than `right`.
    pub fn prefers_swapped(&self, left: Value, right: Value) -> bool {
        let gain = |value| match self.constant(value) {
            Some(_) => 2,
            None => u8::from(self.shifted(value).is_some() || self.extension(value).is_some()),
        };
        gain(left) > gain(right)
    }
}
