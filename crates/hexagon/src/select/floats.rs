//! Floating-point arithmetic and conversions.

use super::build::{Builder, tied};
use super::unsupported;
use crate::opcode::Mnemonic::*;
use ir::{Binary, Conversion, Error};
use mir::Value;

impl Builder<'_, '_> {
    pub fn float_binary(&mut self, op: Binary, result: Value, left: Value, right: Value) -> Result<(), Error> {
        let mnemonic = match (op, self.is_pair(result)) {
            (Binary::FAdd, false) => FloatAdd,
            (Binary::FSub, false) => FloatSub,
            (Binary::FMul, false) => FloatMul,
            (Binary::FAdd, true) => DoubleAdd,
            (Binary::FSub, true) => DoubleSub,
            (Binary::FMul, true) => {
                self.multiply_doubles(result, left, right);
                return Ok(());
            }
            _ => return Err(unsupported(op)),
        };
        self.compute(mnemonic, result, &[left, right]);
        Ok(())
    }

    /// The product is summed from those of the halves, once any subnormal factor has been scaled.
    fn multiply_doubles(&mut self, result: Value, left: Value, right: Value) {
        let (left, right) = (self.using(left), self.using(right));
        let (left, right) = (self.pair(DoubleFix, &[left, right]), self.pair(DoubleFix, &[right, left]));
        let mut sum = self.pair(DoubleLows, &[left, right]);
        sum = self.pair(DoubleMixed, &[left, right, tied(sum)]);
        sum = self.pair(DoubleMixed, &[right, left, tied(sum)]);
        self.define(DoubleHighs, result, &[left, right, tied(sum)]);
    }

    pub fn convert(&mut self, conversion: Conversion, result: Value, value: Value) {
        // From a word to a word, a word to a pair, a pair to a word, and a pair to a pair.
        let forms = match conversion {
            Conversion::SignedToFloat => [WToSf, WToDf, DToSf, DToDf],
            Conversion::UnsignedToFloat => [UwToSf, UwToDf, UdToSf, UdToDf],
            Conversion::FloatToSigned => [SfToW, SfToD, DfToW, DfToD],
            Conversion::FloatToUnsigned => [SfToUw, SfToUd, DfToUw, DfToUd],
            _ => [Move, SfToDf, DfToSf, Combine],
        };
        self.compute(forms[2 * usize::from(self.is_pair(value)) + usize::from(self.is_pair(result))], result, &[value]);
    }
}
