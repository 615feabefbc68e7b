//! Builds operations from simpler ones on the same type.

use super::Legaliser;
use ir::Binary::*;
use ir::{Condition, Conversion, FloatCondition, Op, Overflow, Type, Unary};
use mir::Value;

impl Legaliser<'_> {
    pub(super) fn expand(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        match op {
            Op::Expect => args[0],
            Op::IsConstant => self.constant(ty, self.known(args[0]).is_some().into()),
            Op::ObjectSize { minimum, .. } => self.constant(ty, if minimum { 0 } else { u128::MAX }),
            Op::Convert(Conversion::Bitcast) => self.through_memory(args[0], ty),
            Op::Unary(Unary::CountOnes) => self.count_ones(args[0]),
            Op::Unary(Unary::ReverseBits) => self.reverse_bits(args[0]),
            Op::Unary(Unary::TrailingZeros) => {
                let reversed = self.compute(Op::Unary(Unary::ReverseBits), ty, args);
                self.compute(Op::Unary(Unary::LeadingZeros), ty, &[reversed])
            }
            Op::Unary(Unary::FNeg | Unary::FAbs) | Op::Binary(CopySign) => self.change_sign(op, ty, args),
            Op::Binary(remainder @ (SRem | URem)) => {
                let quotient = self.binary(if remainder == SRem { SDiv } else { UDiv }, args[0], args[1]);
                let product = self.binary(Mul, quotient, args[1]);
                self.binary(Sub, args[0], product)
            }
            Op::Binary(high @ (SMulHigh | UMulHigh)) => self.multiply_high(high == SMulHigh, args[0], args[1]),
            Op::Binary(extreme @ (FMin | FMax)) => {
                let beyond = if extreme == FMin { FloatCondition::LESS } else { FloatCondition::GREATER };
                let wins = self.compute(Op::FloatCompare(beyond), Type::I1, &[args[1], args[0]]);
                let is_nan = self.compute(Op::FloatCompare(FloatCondition::UNORDERED), Type::I1, &[args[0], args[0]]);
                let second = self.binary(Or, wins, is_nan);
                self.select(second, args[1], args[0])
            }
            Op::FunnelLeft | Op::FunnelRight => self.funnel(op == Op::FunnelLeft, args[0], args[1], args[2]),
            Op::Overflows(kind) => self.overflows(kind, args[0], args[1]),
            _ => self.refuse(op, ty),
        }
    }

    /// Sums neighbouring fields of 1, 2 and 4 bits, and lets a multiplication sum the bytes.
    fn count_ones(&mut self, mut value: Value) -> Value {
        let odd = self.with_constant(LShr, value, 1u32);
        let odd = self.with_constant(And, odd, alternating(1));
        value = self.binary(Sub, value, odd);
        let [low, high] = self.alternate_fields(value, 2);
        value = self.binary(Add, low, high);
        let high = self.with_constant(LShr, value, 4u32);
        value = self.binary(Add, value, high);
        value = self.with_constant(And, value, alternating(4));
        value = self.with_constant(Mul, value, u128::MAX / 0xff);
        self.with_constant(LShr, value, self.ty(value).bits() - 8)
    }

    fn reverse_bits(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        let swapped = if ty == Type::I8 { value } else { self.compute(Op::Unary(Unary::SwapBytes), ty, &[value]) };
        [4, 2, 1].into_iter().fold(swapped, |value, width| {
            let [low, high] = self.alternate_fields(value, width);
            let low = self.with_constant(Shl, low, width);
            self.binary(Or, low, high)
        })
    }

    /// The even fields of this width, and the odd ones moved down to the same places.
    fn alternate_fields(&mut self, value: Value, width: u32) -> [Value; 2] {
        let high = self.with_constant(LShr, value, width);
        [value, high].map(|fields| self.with_constant(And, fields, alternating(width)))
    }

    fn change_sign(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let (sign, bits) = (1u128 << (ty.bits() - 1), self.bits_of(args[0]));
        let mut bits = match op {
            Op::Unary(Unary::FNeg) => self.with_constant(Xor, bits, sign),
            _ => self.with_constant(And, bits, !sign),
        };
        if let [_, donor] = *args {
            let donor = self.bits_of(donor);
            let donated = self.with_constant(And, donor, sign);
            bits = self.binary(Or, bits, donated);
        }
        self.convert(Conversion::Bitcast, bits, ty)
    }

    fn multiply_high(&mut self, signed: bool, a: Value, b: Value) -> Value {
        let (ty, bits) = (self.ty(a), self.ty(a).bits());
        if bits < self.rules.word.bits() {
            let [a, b] = [a, b].map(|factor| self.resize(factor, Type::int(2 * bits), signed));
            let product = self.binary(Mul, a, b);
            let high = self.with_constant(LShr, product, bits);
            return self.resize(high, ty, false);
        }
        if signed {
            // Read as unsigned, a negative factor adds the other factor to the high half.
            let high = self.binary(UMulHigh, a, b);
            return [(a, b), (b, a)].into_iter().fold(high, |high, (factor, other)| {
                let negative = self.with_constant(AShr, factor, bits - 1);
                let excess = self.binary(And, negative, other);
                self.binary(Sub, high, excess)
            });
        }
        let ([a_low, a_high], [b_low, b_high]) = (self.digits(a), self.digits(b));
        let lowest = self.binary(Mul, a_low, b_low);
        let [_, carry] = self.digits(lowest);
        let middle = self.multiply_add(a_high, b_low, carry);
        let [middle, first_carry] = self.digits(middle);
        let middle = self.multiply_add(a_low, b_high, middle);
        let [_, second_carry] = self.digits(middle);
        let high = self.multiply_add(a_high, b_high, first_carry);
        self.binary(Add, high, second_carry)
    }

    /// A value's low and high halves, each in the value's own type.
    fn digits(&mut self, value: Value) -> [Value; 2] {
        let half = self.ty(value).bits() / 2;
        [self.with_constant(And, value, (1u128 << half) - 1), self.with_constant(LShr, value, half)]
    }

    fn multiply_add(&mut self, a: Value, b: Value, addend: Value) -> Value {
        let product = self.binary(Mul, a, b);
        self.binary(Add, product, addend)
    }

    fn funnel(&mut self, left: bool, high: Value, low: Value, amount: Value) -> Value {
        let (ty, bits) = (self.ty(high), self.ty(high).bits());
        let ((towards, kept), (away, entering)) =
            if left { ((Shl, high), (LShr, low)) } else { ((LShr, low), (Shl, high)) };
        let amount = if bits.is_power_of_two() {
            self.with_constant(And, amount, bits - 1)
        } else {
            self.with_constant(URem, amount, bits)
        };
        let entering = match self.known(amount) {
            Some(0) => return kept,
            Some(amount) => self.with_constant(away, entering, u128::from(bits) - amount),
            None => {
                // In two steps, since a shift by the whole width is undefined.
                let (entering, most) = (self.with_constant(away, entering, 1u32), self.constant(ty, (bits - 1).into()));
                let rest = self.binary(Sub, most, amount);
                self.binary(away, entering, rest)
            }
        };
        let kept = self.binary(towards, kept, amount);
        self.binary(Or, kept, entering)
    }

    fn overflows(&mut self, kind: Overflow, a: Value, b: Value) -> Value {
        match kind {
            Overflow::UAdd => {
                let sum = self.binary(Add, a, b);
                self.compare(Condition::ULt, sum, a)
            }
            Overflow::USub => self.compare(Condition::ULt, a, b),
            Overflow::SAdd | Overflow::SSub => {
                let result = self.binary(if kind == Overflow::SAdd { Add } else { Sub }, a, b);
                let changed = self.binary(Xor, result, a);
                let opposed = self.binary(Xor, if kind == Overflow::SAdd { result } else { a }, b);
                let both = self.binary(And, changed, opposed);
                self.compare_with(Condition::SLt, both, 0)
            }
            Overflow::UMul => {
                let high = self.binary(UMulHigh, a, b);
                self.compare_with(Condition::Ne, high, 0)
            }
            Overflow::SMul => {
                let (low, high) = (self.binary(Mul, a, b), self.binary(SMulHigh, a, b));
                let sign = self.with_constant(AShr, low, self.ty(a).bits() - 1);
                self.compare(Condition::Ne, high, sign)
            }
        }
    }
}

/// Every other field of this width, from the lowest: `0x55…`, `0x33…`, `0x0f…`.
fn alternating(width: u32) -> u128 {
    u128::MAX / ((1 << width) + 1)
}
