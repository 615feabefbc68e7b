//! Operations that are one instruction each: floating-point arithmetic, conversions, and those on one integer.

use super::build::Builder;
use super::unsupported;
use crate::opcode::Mnemonic::*;
use crate::opcode::Size;
use crate::registers::GENERAL;
use ir::{Binary, Conversion, Error, Op, Type, Unary};
use mir::{Operand, Value};

impl Builder<'_, '_> {
    pub fn unary(&mut self, op: Unary, result: Value, value: Value) -> Result<(), Error> {
        let mnemonic = match op {
            Unary::LeadingZeros => Clz,
            Unary::SwapBytes => Rev,
            Unary::ReverseBits => Rbit,
            Unary::FNeg => Fneg,
            Unary::FAbs => Fabs,
            Unary::Sqrt => Fsqrt,
            Unary::Floor => Frintm,
            Unary::Ceil => Frintp,
            Unary::FTrunc => Frintz,
            Unary::Rint => Frintx,
            Unary::Round => Frinta,
            _ => return Err(unsupported(op)),
        };
        let value = self.using(value);
        self.define(mnemonic, result, &[value]);
        Ok(())
    }

    pub fn float_binary(&mut self, op: Binary, result: Value, left: Value, right: Value) -> Result<(), Error> {
        let mnemonic = match op {
            Binary::FAdd => Fadd,
            Binary::FSub => Fsub,
            Binary::FMul => Fmul,
            Binary::FDiv => Fdiv,
            Binary::FMin => Fminnm,
            Binary::FMax => Fmaxnm,
            _ => return Err(unsupported(op)),
        };
        let sources = [self.using(left), self.using(right)];
        self.define(mnemonic, result, &sources);
        Ok(())
    }

    /// The instruction can negate its product and its addend.
    pub fn multiply_add_floats(&mut self, result: Value, args: [Value; 3]) {
        let are_negated = args.map(|arg| self.definition(arg) == Op::Unary(Unary::FNeg) && self.may_sink_here(arg));
        let mnemonic = match (are_negated[0] != are_negated[1], are_negated[2]) {
            (false, false) => Fmadd,
            (true, false) => Fmsub,
            (true, true) => Fnmadd,
            (false, true) => Fnmsub,
        };
        let sources = [0, 1, 2].map(|at| if are_negated[at] { self.args(args[at])[0] } else { args[at] });
        let sources = sources.map(|source| self.using(source));
        self.define(mnemonic, result, &sources);
    }

    pub fn convert(&mut self, conversion: Conversion, result: Value, value: Value) {
        // The forms for an integer of 32 bits, of 64, and in a floating-point register.
        let form = |forms: [_; 3], integer| match self.size(integer) {
            _ if self.class(integer) != GENERAL => forms[2],
            Size::W => forms[0],
            _ => forms[1],
        };
        let (mnemonic, float) = match (conversion, self.ty(value), self.ty(result)) {
            (Conversion::SignedToFloat, ..) => (form([ScvtfW, ScvtfX, ScvtfFloat], value), result),
            (Conversion::UnsignedToFloat, ..) => (form([UcvtfW, UcvtfX, UcvtfFloat], value), result),
            (Conversion::FloatToSigned, ..) => (form([FcvtzsW, FcvtzsX, FcvtzsFloat], result), value),
            (Conversion::FloatToUnsigned, ..) => (form([FcvtzuW, FcvtzuX, FcvtzuFloat], result), value),
            (_, Type::F16, _) => (FromHalf, result),
            (_, _, Type::F16) => (ToHalf, value),
            (_, Type::F32, _) => (SingleToDouble, value),
            _ => (DoubleToSingle, value),
        };
        let (size, value) = (self.size(float), self.using(value));
        self.op(mnemonic, size, &[Operand::def(result), value]);
    }
}
