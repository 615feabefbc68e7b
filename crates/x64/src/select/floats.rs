//! Floating-point arithmetic and conversions with SSE2.

use super::build::Builder;
use super::unsupported;
use crate::opcode::Mnemonic::{self, *};
use crate::opcode::Width::*;
use crate::opcode::{Cond, Memory};
use ir::{Binary, Conversion, Error, FloatCondition, Type, Unary};
use mir::Operand::{self, Imm};
use mir::Value;

/// The bits of two to this power.
pub fn power_of_two(ty: Type, exponent: u32) -> u128 {
    let exponent = u128::from(exponent);
    match ty {
        Type::F32 => (127 + exponent) << 23,
        Type::F64 => (1023 + exponent) << 52,
        _ => (16383 + exponent) << 64 | 1 << 63,
    }
}

impl Builder<'_, '_> {
    fn sign_bit(&self, value: Value) -> u128 {
        1 << (self.ty(value).bits() - 1)
    }

    fn with_mask(&mut self, mnemonic: Mnemonic, result: Value, value: Value, mask: u128) {
        let operands = [Operand::def(result), self.left_operand(result, value)];
        self.emit(mnemonic.with_memory(Quad, &operands, Memory::Constant(mask)));
    }

    pub fn float_unary(&mut self, op: Unary, result: Value, value: Value) -> Result<(), Error> {
        let sign = self.sign_bit(result);
        match op {
            Unary::FNeg => self.with_mask(VXor, result, value, sign),
            Unary::FAbs => self.with_mask(VAnd, result, value, sign - 1),
            Unary::Sqrt if self.ty(result) == Type::F80 => self.x87_operation(X87Sqrt, result, &[value]),
            Unary::Sqrt => self.overwriting(FSqrt, result, value),
            _ => return Err(unsupported(op)),
        }
        Ok(())
    }

    /// For instructions that keep their destination's upper lanes, and so would wait for whatever wrote it last.
    fn overwriting(&mut self, mnemonic: Mnemonic, result: Value, value: Value) {
        let width = self.width(value);
        if mnemonic == FSqrt {
            let value = self.reg(value);
            let operands = [Operand::def(result), self.left_operand(result, value), Operand::using(value)];
            self.op(mnemonic, width, &operands);
        } else {
            let ty = self.ty(result);
            let blank = self.known(ty, 0);
            let operands = [Operand::def(result), self.tied(blank)];
            self.op_from(mnemonic, width, &operands, value);
        }
    }

    pub fn float_binary(&mut self, op: Binary, result: Value, left: Value, right: Value) -> Result<(), Error> {
        let (sse, x87) = match op {
            Binary::FAdd => (FAdd, X87Add),
            Binary::FSub => (FSub, X87Sub),
            Binary::FMul => (FMul, X87Mul),
            Binary::FDiv => (FDiv, X87Div),
            Binary::CopySign => {
                let (bit, [magnitude, sign]) = (self.sign_bit(result), [(); 2].map(|()| self.temp_like(result)));
                self.with_mask(VAnd, magnitude, left, bit - 1);
                self.with_mask(VAnd, sign, right, bit);
                self.in_place(VOr, Quad, result, magnitude, &[Operand::using(sign)]);
                return Ok(());
            }
            _ => return Err(unsupported(op)),
        };
        let width = self.width(result);
        if self.ty(result) == Type::F80 {
            self.x87_operation(x87, result, &[left, right]);
        } else {
            let (left, right) = if op.is_commutative() { self.ordered(left, right, width) } else { (left, right) };
            self.two_address(sse, width, result, left, right);
        }
        Ok(())
    }

    pub fn convert(&mut self, conversion: Conversion, result: Value, value: Value) {
        let (to, from) = (self.ty(result), self.ty(value));
        match conversion {
            Conversion::FloatResize if to == Type::F80 || from == Type::F80 => {
                self.x87_push(value);
                self.x87_pop(result);
            }
            Conversion::FloatResize => self.overwriting(FResize, result, value),
            Conversion::FloatToUnsigned if to == Type::I64 => self.float_to_u64(result, value),
            Conversion::FloatToUnsigned => self.float_to_int(result, value, to == Type::I32),
            Conversion::FloatToSigned => self.float_to_int(result, value, to == Type::I64),
            Conversion::UnsignedToFloat if from == Type::I64 => self.u64_to_float(result, value),
            _ => {
                let is_signed = conversion == Conversion::SignedToFloat;
                let ty = if is_signed || from != Type::I32 { Type::I32 } else { Type::I64 };
                let value = self.extended(value, ty, is_signed);
                self.int_to_float(result, value);
            }
        }
    }

    fn float_to_int(&mut self, result: Value, value: Value, is_wide: bool) {
        let (width, mnemonic) =
            (if is_wide { Quad } else { Long }, if self.ty(value) == Type::F32 { SingleToInt } else { DoubleToInt });
        if self.ty(value) == Type::F80 {
            return self.x87_to_int(result, value, width);
        }
        let value = self.using(value);
        self.op(mnemonic, width, &[Operand::def(result), value]);
    }

    fn int_to_float(&mut self, result: Value, value: Value) {
        match self.ty(result) {
            Type::F80 => self.x87_from_int(result, value),
            Type::F32 => self.overwriting(IntToSingle, result, value),
            _ => self.overwriting(IntToDouble, result, value),
        }
    }

    /// The machine converts signed numbers only, so one from 2^63 up is brought into their range first.
    fn float_to_u64(&mut self, result: Value, value: Value) {
        let (ty, value) = (self.ty(value), self.reg(value));
        let (limit, reduced) = (self.known(ty, power_of_two(ty, 63)), self.temp(ty));
        let [small, low_bits, large] = [(); 3].map(|()| self.temp(Type::I64));
        self.float_binary(Binary::FSub, reduced, value, limit).expect("subtraction is supported");
        self.float_to_int(small, value, true);
        self.float_to_int(low_bits, reduced, true);
        let top = self.known(Type::I64, 1 << 63);
        self.two_address(Xor, Quad, large, low_bits, top);
        let is_small = self.float_compare(FloatCondition::LESS, value, limit);
        self.choose_by(result, is_small, small, large);
    }

    fn u64_to_float(&mut self, result: Value, value: Value) {
        let (ty, value) = (self.ty(result), self.reg(value));
        let [as_signed, half, large] = [(); 3].map(|()| self.temp(ty));
        self.int_to_float(as_signed, value);
        let (first, second) = if ty == Type::F80 {
            (as_signed, self.known(ty, power_of_two(ty, 64)))
        } else {
            // The bit that halving drops still has a say in the rounding.
            let (upper, odd) = (self.derive(Shr, Quad, value, &[Imm(1)]), self.derive(And, Long, value, &[Imm(1)]));
            let sticky = self.derive(Or, Quad, upper, &[Operand::using(odd)]);
            self.int_to_float(half, sticky);
            (half, half)
        };
        self.float_binary(Binary::FAdd, large, first, second).expect("addition is supported");
        self.op(Test, Quad, &[Operand::using(value); 2]);
        self.choose_by(result, Cond::SIGN, large, as_signed);
    }
}
