//! Does an operation in a wider type: for integers of odd widths, and for narrow types that a target cannot compute in.

use super::Legaliser;
use super::builder::{Shape, wider};
use ir::Binary::*;
use ir::Conversion::*;
use ir::{Args, Op, Overflow, Type, Unary};
use mir::Value;

impl Legaliser<'_> {
    pub(super) fn widen(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let last = args[args.len() - 1];
        let result = match op {
            Op::Convert(conversion @ (Truncate | ZeroExtend | SignExtend)) => {
                return self.resize_odd(last, ty, conversion == SignExtend);
            }
            Op::Convert(FloatToSigned | FloatToUnsigned) => self.compute(op, wider(ty), args),
            Op::Convert(conversion) => {
                let wide = self.extended(last, conversion == SignedToFloat);
                return self.compute(op, ty, &[wide]);
            }
            Op::Compare(condition) => {
                let [a, b] = [args[0], last].map(|arg| self.extended(arg, condition.is_signed()));
                return self.compare(condition, a, b);
            }
            // At the top of the wider type, a value overflows just where it would in its own.
            Op::Overflows(kind) => {
                let b = match kind {
                    Overflow::SMul | Overflow::UMul => self.extended(last, kind == Overflow::SMul),
                    _ => self.at_top(last),
                };
                let a = self.at_top(args[0]);
                return self.compute(op, ty, &[a, b]);
            }
            Op::Select => {
                let [then, otherwise] = [args[1], last].map(|arg| self.loosely_extended(arg));
                self.select(args[0], then, otherwise)
            }
            Op::FunnelLeft | Op::FunnelRight => return self.expand(op, ty, args),
            Op::Unary(unary) => self.wide_unary(unary, last),
            Op::Binary(binary) => {
                let (a, b) = match binary {
                    Shl => (self.loosely_extended(args[0]), self.extended(last, false)),
                    LShr | AShr => (self.extended(args[0], binary == AShr), self.extended(last, false)),
                    UDiv | URem => (self.extended(args[0], false), self.extended(last, false)),
                    SDiv | SRem => (self.extended(args[0], true), self.extended(last, true)),
                    UMulHigh | SMulHigh => (self.at_top(args[0]), self.extended(last, binary == SMulHigh)),
                    _ => (self.loosely_extended(args[0]), self.loosely_extended(last)),
                };
                self.binary(binary, a, b)
            }
            _ => return self.refuse(op, ty),
        };
        self.resize(result, ty, false)
    }

    fn wide_unary(&mut self, unary: Unary, value: Value) -> Value {
        let (bits, wide) = (self.ty(value).bits(), wider(self.ty(value)));
        let argument = match unary {
            Unary::CountOnes | Unary::LeadingZeros => self.extended(value, false),
            Unary::TrailingZeros => {
                let loose = self.loosely_extended(value);
                self.with_constant(Or, loose, 1u128 << bits)
            }
            _ => self.loosely_extended(value),
        };
        let result = self.compute(Op::Unary(unary), wide, &[argument]);
        match unary {
            Unary::LeadingZeros => self.with_constant(Sub, result, wide.bits() - bits),
            Unary::SwapBytes | Unary::ReverseBits => self.with_constant(LShr, result, wide.bits() - bits),
            _ => result,
        }
    }

    /// An extension or a truncation, from or to an odd width.
    fn resize_odd(&mut self, value: Value, to: Type, signed: bool) -> Value {
        let from = self.ty(value);
        let source = match self.shape(from) {
            Shape::Widened(_) if to.bits() < from.bits() => self.loosely_extended(value),
            Shape::Widened(wide) if signed => {
                let top = self.at_top(value);
                self.with_constant(AShr, top, wide.bits() - from.bits())
            }
            Shape::Widened(_) => {
                let loose = self.loosely_extended(value);
                self.with_constant(And, loose, from.truncate(u128::MAX))
            }
            _ => value,
        };
        let Shape::Widened(wide) = self.shape(to) else { return self.resize(source, to, signed) };
        let held = self.resize(source, wide, signed);
        self.made_of(to, &[held])
    }

    fn extended(&mut self, value: Value, signed: bool) -> Value {
        self.resize(value, wider(self.ty(value)), signed)
    }

    /// In the wider type, with anything in the bits above.
    fn loosely_extended(&mut self, value: Value) -> Value {
        self.parts.get(&value).map(|parts| parts[0]).unwrap_or_else(|| self.extended(value, false))
    }

    fn at_top(&mut self, value: Value) -> Value {
        let loose = self.loosely_extended(value);
        self.with_constant(Shl, loose, self.ty(loose).bits() - self.ty(value).bits())
    }

    /// `f32` has more than twice the precision of `f16`, so rounding twice gives the same result as rounding once.
    pub(super) fn promote(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let raise = |&arg| if self.ty(arg) == Type::F16 { self.convert(FloatResize, arg, Type::F32) } else { arg };
        let args: Args = args.iter().map(raise).collect();
        if ty != Type::F16 {
            return self.compute(op, ty, &args);
        }
        let result = self.compute(op, Type::F32, &args);
        self.convert(FloatResize, result, ty)
    }

    /// Reports an operation that cannot be legalised, and gives a value to go on with.
    pub(super) fn refuse(&mut self, op: Op, ty: Type) -> Value {
        self.unsupported(op, ty);
        self.compute(Op::Undef, ty, &[])
    }
}
