//! Writes new instructions before an existing one, leaving out those that plainly do nothing.

use crate::analysis::range::Range;
use crate::inspect::Inspect;
use ir::{Access, Binary, Code, Condition, Conversion, Editor, Flags, Inst, Op, Type, Value};
use smallvec::SmallVec;
use std::ops::Deref;

pub struct Builder<'a, 'f> {
    pub editor: &'a mut Editor<'f>,
    next: Value,
}

/// The result of an instruction whose arguments are all constants.
pub fn fold(code: &Code, inst: &Inst) -> Option<u128> {
    let args: Option<SmallVec<[_; 3]>> =
        inst.args.iter().map(|&arg| Some((code.ty(arg), code.unsigned(arg)?))).collect();
    ir::eval::fold(inst.op, inst.ty, inst.flags, &args?)
}

impl<'a, 'f> Builder<'a, 'f> {
    pub fn before(editor: &'a mut Editor<'f>, next: Value) -> Self {
        Builder { editor, next }
    }

    /// The instruction that new ones go before.
    pub fn position(&self) -> Value {
        self.next
    }

    pub fn insert(&mut self, inst: Inst) -> Value {
        match fold(self, &inst) {
            Some(bits) => self.constant(inst.ty, bits),
            None => self.editor.insert_before(self.next, inst),
        }
    }

    pub fn constant(&mut self, ty: Type, bits: u128) -> Value {
        self.editor.constant(ty, bits)
    }

    pub fn binary(&mut self, op: Binary, first: Value, second: Value) -> Value {
        self.flagged(op, Flags::empty(), first, second)
    }

    pub fn flagged(&mut self, op: Binary, flags: Flags, first: Value, second: Value) -> Value {
        use Binary::*;
        match (op, self.unsigned(second)) {
            (Add | Sub | Or | Xor | Shl | LShr | AShr, Some(0)) | (Mul, Some(1)) => first,
            _ => self.insert(Inst::new(Op::Binary(op), self.ty(first), &[first, second]).with_flags(flags)),
        }
    }

    /// A binary operation whose second argument is a constant.
    pub fn immediate(&mut self, op: Binary, first: Value, second: impl Into<u128>) -> Value {
        let second = self.constant(self.ty(first), second.into());
        self.binary(op, first, second)
    }

    pub fn compare(&mut self, condition: Condition, first: Value, second: Value) -> Value {
        self.insert(Inst::new(Op::Compare(condition), Type::I1, &[first, second]))
    }

    pub fn compare_with(&mut self, condition: Condition, first: Value, second: u128) -> Value {
        let second = self.constant(self.ty(first), second);
        self.compare(condition, first, second)
    }

    pub fn is_within(&mut self, value: Value, range: Range) -> Value {
        match range.complement() {
            _ if range.span == 0 => self.compare_with(Condition::Eq, value, range.first),
            Some(rest) if rest.span < range.span => {
                let is_outside = self.is_within(value, rest);
                self.immediate(Binary::Xor, is_outside, 1u8)
            }
            _ => {
                let position = self.immediate(Binary::Add, value, range.first.wrapping_neg());
                self.compare_with(Condition::ULe, position, range.span)
            }
        }
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.insert(Inst::new(Op::Select, self.ty(if_true), &[condition, if_true, if_false]))
    }

    pub fn convert(&mut self, conversion: Conversion, value: Value, ty: Type) -> Value {
        if self.ty(value) == ty { value } else { self.insert(Inst::new(Op::Convert(conversion), ty, &[value])) }
    }

    /// Truncates an integer, or extends it in the given way.
    pub fn resize(&mut self, extension: Conversion, value: Value, ty: Type) -> Value {
        self.convert(if ty.bits() < self.ty(value).bits() { Conversion::Truncate } else { extension }, value, ty)
    }

    /// The part of a scalar that starts this many bytes in.
    pub fn extract(&mut self, whole: Value, offset: u64, ty: Type) -> Value {
        if ty.bits() == self.ty(whole).bits() {
            return self.convert(Conversion::Bitcast, whole, ty);
        }
        let bits = self.convert(Conversion::Bitcast, whole, Type::int(self.ty(whole).bits()));
        let shifted = self.immediate(Binary::LShr, bits, offset * 8);
        let part = self.convert(Conversion::Truncate, shifted, Type::int(ty.bits()));
        self.convert(Conversion::Bitcast, part, ty)
    }

    /// A value each of whose bytes is `byte`.
    pub fn splat(&mut self, byte: Value, ty: Type) -> Value {
        let wide = self.resize(Conversion::ZeroExtend, byte, Type::int(ty.bits()));
        let repeated = self.immediate(Binary::Mul, wide, u128::MAX / 0xff);
        self.convert(Conversion::Bitcast, repeated, ty)
    }

    pub fn offset(&mut self, address: Value, offset: Value) -> Value {
        self.insert(Inst::new(Op::Offset, self.ty(address), &[address, offset]))
    }

    pub fn offset_by(&mut self, address: Value, bytes: i64) -> Value {
        let offset = self.constant(self.ty(address), bytes as u128);
        if bytes == 0 { address } else { self.offset(address, offset) }
    }

    pub fn load(&mut self, access: Access, ty: Type, address: Value, offset: u64) -> Value {
        let address = self.offset_by(address, offset as i64);
        self.insert(Inst::new(Op::Load(access.at_offset(offset)), ty, &[address]))
    }

    pub fn store(&mut self, access: Access, address: Value, offset: u64, value: Value) -> Value {
        let address = self.offset_by(address, offset as i64);
        self.insert(Inst::new(Op::Store(access.at_offset(offset)), Type::Void, &[address, value]))
    }
}

impl Deref for Builder<'_, '_> {
    type Target = Code;

    fn deref(&self) -> &Code {
        self.editor
    }
}
