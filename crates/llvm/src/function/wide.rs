//! Integers of more than 128 bits, which clang uses for a long run of packed bit-fields.
//!
//! One is its 64-bit words, lowest first, the last of them as wide as what remains. Only what bit-fields need is
//! supported: bitwise operations, shifts by constants, and changes of width.

use super::instructions::WRONG_TYPES;
use super::{Builder, Parts, one};
use crate::constants::wide_literal;
use crate::cursor::{Result, show};
use crate::types::{Ty, words};
use ir::{Binary, Conversion, Type, Value};

/// An integer extended without end. `None` stands for a word of zeros.
struct Extended {
    words: Vec<Value>,
    above: Option<Value>,
}

impl Builder<'_> {
    /// A number of this width, if one comes next.
    pub(super) fn wide_constant(&mut self, bits: u32) -> Option<Parts> {
        let number = wide_literal(&mut self.cursor, bits)?;
        Some(words(bits).zip(number).map(|(ty, word)| self.constant(ty, word.into())).collect())
    }

    /// Reads the operands of an instruction whose first has this width.
    pub(super) fn wide_computation(&mut self, opcode: &[u8], bits: u32) -> Result<Parts> {
        let left = self.typed_parts()?.1;
        if matches!(opcode, b"trunc" | b"zext" | b"sext") {
            self.cursor.expect_word("to")?;
            let to = self.module.types.parse(&mut self.cursor)?;
            return self.wide_resize(&left, &to, opcode == b"sext");
        }
        let op = match opcode {
            b"and" => Binary::And,
            b"or" => Binary::Or,
            b"xor" => Binary::Xor,
            b"shl" | b"lshr" | b"ashr" => return self.wide_shift(opcode, &left, bits),
            _ => return self.unsupported_at_width(opcode, bits),
        };
        self.cursor.expect(b',')?;
        let right = self.operand(&Ty::Wide(bits))?;
        Ok(left.into_iter().zip(right).map(|(left, right)| self.binary(op, left, right)).collect())
    }

    fn wide_shift(&mut self, opcode: &[u8], value: &[Value], bits: u32) -> Result<Parts> {
        self.cursor.expect(b',')?;
        let Ok(amount) = self.cursor.number() else { return self.unsupported_at_width(opcode, bits) };
        let (amount, value) = (amount.min(bits.into()) as i64, self.extended(value, opcode == b"ashr"));
        Ok(self.window(&value, if opcode == b"shl" { -amount } else { amount }, bits))
    }

    fn unsupported_at_width(&self, opcode: &[u8], bits: u32) -> Result<Parts> {
        self.cursor.fail(format!("`{}` of {bits} bits is not supported: arithmetic has at most 128", show(opcode)))
    }

    /// Changes the width of an integer, where either width may be over 128.
    pub(super) fn wide_resize(&mut self, value: &[Value], to: &Ty, is_signed: bool) -> Result<Parts> {
        self.require(value.iter().all(|&part| self.ty(part).is_int()), WRONG_TYPES)?;
        let value = self.extended(value, is_signed);
        match *to {
            Ty::Wide(bits) => self.module.types.flatten(to, &self.cursor).map(|_| self.window(&value, 0, bits)),
            Ty::Value(ty) if ty.is_int() => {
                let parts = self.window(&value, 0, ty.bits());
                let low = self.convert(Conversion::ZeroExtend, parts[0], ty);
                let Some(&high) = parts.get(1) else { return Ok(one(low)) };
                let high = self.convert(Conversion::ZeroExtend, high, ty);
                let high = self.binary_with(Binary::Shl, high, 64);
                Ok(one(self.binary(Binary::Or, high, low)))
            }
            _ => self.cursor.fail(WRONG_TYPES),
        }
    }

    fn extended(&mut self, parts: &[Value], is_signed: bool) -> Extended {
        let (extension, shift) =
            if is_signed { (Conversion::SignExtend, Binary::AShr) } else { (Conversion::ZeroExtend, Binary::LShr) };
        let mut words = Vec::new();
        for &part in parts {
            words.push(self.resize(part, Type::I64, extension));
            if self.ty(part).bits() > 64 {
                let high = self.binary_with(shift, part, 64);
                words.push(self.convert(Conversion::Truncate, high, Type::I64));
            }
        }
        let above = words.last().filter(|_| is_signed).map(|&top| self.binary_with(Binary::AShr, top, 63));
        Extended { words, above }
    }

    /// The integer of this width that starts at this bit. Below bit 0 are zeros.
    fn window(&mut self, value: &Extended, start: i64, bits: u32) -> Parts {
        let word = |index: i64| value.words.get(usize::try_from(index).ok()?).copied().or(value.above);
        let within = start.rem_euclid(64) as u128;
        let part = |(index, ty)| {
            let low =
                word(index).map(|low| if within == 0 { low } else { self.binary_with(Binary::LShr, low, within) });
            let high =
                word(index + 1).filter(|_| within != 0).map(|high| self.binary_with(Binary::Shl, high, 64 - within));
            match low.into_iter().chain(high).reduce(|low, high| self.binary(Binary::Or, low, high)) {
                Some(joined) => self.convert(Conversion::Truncate, joined, ty),
                None => self.constant(ty, 0),
            }
        };
        (start.div_euclid(64)..).zip(words(bits)).map(part).collect()
    }
}
