//! Arithmetic on integers of up to 32 bits, and changes of width.

use super::build::Builder;
use super::unsupported;
use crate::opcode::Mnemonic::{self, *};
use ir::{Binary, Conversion, Error, Op, Passing, Type, Unary};
use mir::Operand::{self, Imm};
use mir::{Traits, Value};

impl Builder<'_, '_> {
    pub fn binary(&mut self, op: Binary, result: Value, left: Value, right: Value) -> Result<(), Error> {
        let swaps = op.is_commutative() && self.is_leaf(left) && self.constant(right).is_none();
        let (left, right) = if swaps { (right, left) } else { (left, right) };
        match (op, self.constant(left), self.constant(right)) {
            (Binary::Add, _, Some(constant)) => self.add_constant(result, left, constant),
            (Binary::Sub, _, Some(constant)) => self.add_constant(result, left, -constant),
            (Binary::Add, ..) => self.add(result, left, right),
            (Binary::Sub, Some(constant), _) => {
                let right = self.source(right);
                self.define(SubFrom, result, &[Imm(constant), right]);
            }
            (Binary::Sub, ..) => self.compute(Sub, result, &[left, right]),
            (Binary::Mul, _, Some(constant)) => self.with_constant(MulImm, result, left, constant),
            (Binary::Mul, ..) => self.compute(Mul, result, &[left, right]),
            (Binary::SMulHigh, ..) => self.compute(MulHigh, result, &[left, right]),
            (Binary::UMulHigh, ..) => self.compute(MulHighU, result, &[left, right]),
            (Binary::And | Binary::Or | Binary::Xor, ..) => self.logic(op, result, left, right),
            (Binary::Shl | Binary::LShr | Binary::AShr, ..) => self.shift(op, result, left, right),
            _ => return Err(unsupported(op)),
        }
        Ok(())
    }

    pub fn with_constant(&mut self, mnemonic: Mnemonic, result: Value, value: Value, constant: i64) {
        let source = self.source(value);
        self.define(mnemonic, result, &[source, Imm(constant)]);
    }

    fn add_constant(&mut self, result: Value, value: Value, constant: i64) {
        let constant = constant as i32;
        match (self.definition(value), self.absorbable(value)) {
            (Op::Slot(slot), _) => {
                self.define(AddImm, result, &[Operand::Slot(slot, constant), Imm(0)]).traits = Traits::REMATERIALISABLE
            }
            (_, Op::Binary(Binary::Add) | Op::Offset) if self.args(value)[..2].iter().all(|&it| !self.is_leaf(it)) => {
                let [first, second, _] = self.args(value);
                let sources = [self.source(first), self.source(second), Imm(constant.into())];
                self.define(AddThree, result, &sources);
            }
            _ => self.with_constant(AddImm, result, value, constant.into()),
        }
    }

    fn add(&mut self, result: Value, left: Value, right: Value) {
        for (addend, other) in [(left, right), (right, left)] {
            if let Some((inner, amount @ ..8)) = self.shifted(other, Binary::Shl) {
                let sources = [self.source(addend), self.source(inner), Imm(amount)];
                self.define(AddAsl, result, &sources);
                return;
            }
            if let Some((inner, constant)) = self.absorbed(other, Binary::Add).filter(|_| !self.is_leaf(addend)) {
                let sources = [self.source(addend), self.source(inner), Imm(constant)];
                self.define(AddThree, result, &sources);
                return;
            }
            if self.absorbable(other) == Op::Binary(Binary::Mul) && self.constant(self.args(other)[1]).is_none() {
                let [first, second, _] = self.args(other);
                let sources = [self.source(first), self.source(second), self.tied(addend)];
                self.define(MulAdd, result, &sources);
                return;
            }
        }
        if !self.accumulate(&[(Binary::Shl, AddAslTo), (Binary::LShr, AddLsrTo)], result, left, right) {
            self.compute(Add, result, &[left, right]);
        }
    }

    /// Combines a shifted operand with one that nothing else needs, and tells whether there were such.
    fn accumulate(&mut self, forms: &[(Binary, Mnemonic)], result: Value, left: Value, right: Value) -> bool {
        let orders = [(left, right), (right, left)].into_iter().filter(|&(kept, _)| self.has_one_use(kept));
        let mut choices = orders.flat_map(|(kept, other)| forms.iter().map(move |&form| (kept, other, form)));
        let found =
            choices.find_map(|(kept, other, (shift, mnemonic))| Some((kept, self.shifted(other, shift)?, mnemonic)));
        let Some((kept, (inner, amount), mnemonic)) = found else { return false };
        let sources = [self.source(inner), Imm(amount), self.tied(kept)];
        self.define(mnemonic, result, &sources);
        true
    }

    fn logic(&mut self, op: Binary, result: Value, left: Value, right: Value) {
        let all_ones = self.ty(result).truncate(u128::MAX) as i64;
        let inverted = |value| self.absorbed(value, Binary::Xor).filter(|found| found.1 == all_ones).map(|it| it.0);
        match (op, self.unsigned(right)) {
            (Binary::And, Some(mask)) => self.mask(result, left, mask),
            (Binary::Or, Some(bits)) => self.with_constant(OrImm, result, left, bits),
            (Binary::Xor, Some(bits)) if bits == all_ones => {
                let source = self.source(left);
                self.define(SubFrom, result, &[Imm(-1), source]);
            }
            (Binary::Xor, Some(bit)) if bit.count_ones() == 1 => {
                self.with_constant(ToggleBit, result, left, bit.ilog2().into())
            }
            (Binary::And, _) => match (inverted(left), inverted(right)) {
                (_, Some(inner)) => self.compute(AndNot, result, &[left, inner]),
                (Some(inner), _) => self.compute(AndNot, result, &[right, inner]),
                _ => self.compute(And, result, &[left, right]),
            },
            (Binary::Or, _) if self.accumulate(&[(Binary::Shl, OrAsl)], result, left, right) => {}
            (Binary::Or, _) => self.compute(Or, result, &[left, right]),
            _ if self.accumulate(&[(Binary::Shl, XorAsl), (Binary::LShr, XorLsr)], result, left, right) => {}
            _ => self.compute(Xor, result, &[left, right]),
        }
    }

    fn mask(&mut self, result: Value, value: Value, mask: i64) {
        let width = i64::from(mask.trailing_ones());
        let field = self.shifted(value, Binary::LShr).filter(|field| mask >> width == 0 && width + field.1 <= 32);
        match field.filter(|_| (1..32).contains(&width)) {
            Some((whole, offset)) => {
                let whole = self.source(whole);
                self.define(Extract, result, &[whole, Imm(width), Imm(offset)]);
            }
            None if mask == 0xffff => self.compute(Zxth, result, &[value]),
            None => self.with_constant(AndImm, result, value, mask),
        }
    }

    fn shift(&mut self, op: Binary, result: Value, value: Value, amount: Value) {
        let (by_constant, by_register) = match op {
            Binary::Shl => (Asl, AslBy),
            Binary::LShr => (Lsr, LsrBy),
            _ => (Asr, AsrBy),
        };
        match (self.constant(value), self.constant(amount)) {
            (_, Some(amount)) => self.with_constant(by_constant, result, value, amount & 31),
            (Some(small @ -32..32), _) if op == Binary::Shl => {
                let amount = self.source(amount);
                self.define(ShiftImm, result, &[Imm(small), amount]);
            }
            _ => self.compute(by_register, result, &[value, amount]),
        }
    }

    pub fn funnel(&mut self, is_left: bool, result: Value, [high, low]: [Value; 2], amount: Value) {
        if let Some(amount) = self.constant(amount).filter(|_| high == low) {
            return self.with_constant(Rol, result, high, if is_left { amount } else { -amount } & 31);
        }
        let [high, low, amount] = [high, low, amount].map(|value| self.source(value));
        let sources = [self.pair(Combine, &[high, low]), self.word(AndImm, &[amount, Imm(31)])];
        let shifted = self.pair(if is_left { AslPairBy } else { LsrPairBy }, &sources);
        self.define(if is_left { High } else { Move }, result, &[shifted]);
    }

    pub fn unary(&mut self, op: Unary, result: Value, value: Value) -> Result<(), Error> {
        let mnemonic = match op {
            Unary::LeadingZeros => Clz,
            Unary::TrailingZeros => Ctz,
            Unary::SwapBytes => Swap,
            Unary::ReverseBits => Reverse,
            Unary::CountOnes => {
                let source = self.source(value);
                let wide = self.pair(CombineHigh, &[Imm(0), source]);
                self.define(CountOnes, result, &[wide]);
                return Ok(());
            }
            _ => return Err(unsupported(op)),
        };
        self.compute(mnemonic, result, &[value]);
        Ok(())
    }

    /// Whether the rest of the value's word is already its extension.
    pub fn is_extended(&self, value: Value, is_signed: bool) -> bool {
        match self.definition(value) {
            _ if self.ty(value).bits() >= 32 => true,
            Op::Load(_) | Op::Compare(_) | Op::FloatCompare(_) => !is_signed,
            Op::Convert(Conversion::ZeroExtend) => true,
            Op::Convert(Conversion::SignExtend) => is_signed,
            Op::Binary(Binary::And) => !is_signed && self.constant(self.args(value)[1]).is_some(),
            Op::Param(index) => {
                let wanted = if is_signed { Passing::SignExtended } else { Passing::ZeroExtended };
                self.function.signature.params[index as usize].passing == wanted
            }
            _ => false,
        }
    }

    /// A value whose whole word is the extension of this one.
    pub fn extended(&mut self, value: Value, is_signed: bool) -> Value {
        if self.is_extended(value, is_signed) {
            return value;
        }
        let result = self.temp(Type::I32);
        self.extend(result, value, is_signed);
        result
    }

    pub fn extend(&mut self, result: Value, value: Value, is_signed: bool) {
        let (bits, constant) =
            (self.ty(value).bits(), if is_signed { self.constant(value) } else { self.unsigned(value) });
        if let Some(constant) = constant {
            return self.materialise(Op::Const(ir::Bits::new(self.ty(result).truncate(constant as u128))), result);
        }
        if self.is_pair(result) {
            let word = self.extended(value, is_signed);
            let word = self.source(word);
            match is_signed {
                true => self.define(Sxtw, result, &[word]),
                false => self.define(CombineHigh, result, &[Imm(0), word]),
            };
            return;
        }
        let is_test = matches!(self.absorbable(value), Op::Compare(_) | Op::FloatCompare(_));
        match (bits, is_signed) {
            _ if self.is_foldable_load(value) => self.load_extended(result, value, is_signed),
            _ if is_test => self.boolean(result, value, if is_signed { -1 } else { 1 }),
            _ if self.is_extended(value, is_signed) => self.assign(result, value),
            (8, true) => self.compute(Sxtb, result, &[value]),
            (16, true) => self.compute(Sxth, result, &[value]),
            (_, true) => {
                let source = self.source(value);
                self.define(ExtractSigned, result, &[source, Imm(bits.into()), Imm(0)]);
            }
            (_, false) => self.mask(result, value, (1 << bits) - 1),
        }
    }

    pub fn truncate(&mut self, result: Value, value: Value) {
        match self.shifted(value, Binary::LShr).filter(|_| self.is_pair(value)) {
            Some((whole, 32)) => self.compute(High, result, &[whole]),
            _ => self.assign(result, value),
        }
    }
}
