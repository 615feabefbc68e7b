//! Arithmetic on integers of 64 bits.

use super::build::{Builder, tied};
use super::unsupported;
use crate::opcode::Mnemonic::*;
use ir::{Binary, Conversion, Error, Op, Type, Unary};
use mir::Operand::{self, Imm};
use mir::Value;

impl Builder<'_, '_> {
    pub fn pair_binary(&mut self, op: Binary, result: Value, left: Value, right: Value) -> Result<(), Error> {
        let (mnemonic, by_constant) = match op {
            Binary::Add => (AddPair, None),
            Binary::Sub => (SubPair, None),
            Binary::And => (AndPair, None),
            Binary::Or => (OrPair, None),
            Binary::Xor => (XorPair, None),
            Binary::Shl => (AslPairBy, Some(AslPair)),
            Binary::LShr => (LsrPairBy, Some(LsrPair)),
            Binary::AShr => (AsrPairBy, Some(AsrPair)),
            Binary::Mul => {
                self.multiply(result, left, right);
                return Ok(());
            }
            _ => return Err(unsupported(op)),
        };
        match (by_constant, self.constant(right)) {
            (Some(mnemonic), Some(amount)) => self.with_constant(mnemonic, result, left, amount & 63),
            (Some(_), None) => {
                let amount = self.widened(right, Conversion::ZeroExtend).unwrap_or(right);
                self.compute(mnemonic, result, &[left, amount]);
            }
            (None, _) => self.compute(mnemonic, result, &[left, right]),
        }
        Ok(())
    }

    /// The word that the value is this extension of. For a constant, that is the constant, whose low half will do.
    fn widened(&self, value: Value, how: Conversion) -> Option<Value> {
        match self.constant(value) {
            Some(constant) if how == Conversion::SignExtend => i32::try_from(constant).ok().map(|_| value),
            Some(constant) => u32::try_from(constant).ok().map(|_| value),
            None if self.definition(value) != Op::Convert(how) => None,
            None => Some(self.args(value)[0]).filter(|&word| self.ty(word) == Type::I32),
        }
    }

    fn multiply(&mut self, result: Value, left: Value, right: Value) {
        for (how, mnemonic) in [(Conversion::SignExtend, MulWide), (Conversion::ZeroExtend, MulWideU)] {
            if let (Some(left), Some(right)) = (self.widened(left, how), self.widened(right, how)) {
                return self.compute(mnemonic, result, &[left, right]);
            }
        }
        let has_high_half = [left, right].map(|factor| self.widened(factor, Conversion::ZeroExtend).is_none());
        let factors = [left, right].map(|factor| self.using(factor));
        let lows = self.pair(MulWideU, &factors);
        let mut high = self.word(High, &[lows]);
        for index in (0..2).filter(|&index| has_high_half[index]) {
            let half = self.word(High, &[factors[index]]);
            high = self.word(MulAdd, &[half, factors[1 - index], tied(high)]);
        }
        self.define(Combine, result, &[high, lows]);
    }

    pub fn pair_unary(&mut self, op: Unary, result: Value, value: Value) -> Result<(), Error> {
        let value = self.using(value);
        let (mnemonic, sources): (_, &[Operand]) = match op {
            Unary::LeadingZeros => (CombineHigh, &[Imm(0), self.word(ClzPair, &[value])]),
            Unary::TrailingZeros => (CombineHigh, &[Imm(0), self.word(CtzPair, &[value])]),
            Unary::CountOnes => (CombineHigh, &[Imm(0), self.word(CountOnes, &[value])]),
            Unary::ReverseBits => (ReversePair, &[value]),
            Unary::SwapBytes => {
                let high = self.word(High, &[value]);
                (Combine, &[self.word(Swap, &[value]), self.word(Swap, &[high])])
            }
            _ => return Err(unsupported(op)),
        };
        self.define(mnemonic, result, sources);
        Ok(())
    }
}
