//! Builds operations from simpler ones on the same type.

use super::{Builder, memory, widen};
use ir::Binary::*;
use ir::{Condition, Conversion, FloatCondition, Op, Overflow, Type, Unary};
use mir::Value;

pub(super) fn expand(builder: &mut Builder, op: Op, ty: Type, args: &[Value]) -> Value {
    match op {
        Op::Expect => args[0],
        Op::IsConstant => builder.constant(ty, builder.known(args[0]).is_some().into()),
        Op::ObjectSize { minimum, .. } => builder.constant(ty, if minimum { 0 } else { u128::MAX }),
        Op::Convert(Conversion::Bitcast) => memory::through_memory(builder, args[0], ty),
        Op::Unary(Unary::CountOnes) => count_ones(builder, args[0]),
        Op::Unary(Unary::ReverseBits) => reverse_bits(builder, args[0]),
        Op::Unary(Unary::TrailingZeros) => {
            let reversed = builder.compute(Op::Unary(Unary::ReverseBits), ty, args);
            builder.compute(Op::Unary(Unary::LeadingZeros), ty, &[reversed])
        }
        Op::Unary(Unary::FNeg | Unary::FAbs) | Op::Binary(CopySign) => change_sign(builder, op, ty, args),
        Op::Binary(remainder @ (SRem | URem)) => {
            let quotient = builder.binary(if remainder == SRem { SDiv } else { UDiv }, args[0], args[1]);
            let product = builder.binary(Mul, quotient, args[1]);
            builder.binary(Sub, args[0], product)
        }
        Op::Binary(high @ (SMulHigh | UMulHigh)) => multiply_high(builder, high == SMulHigh, args[0], args[1]),
        Op::Binary(extreme @ (FMin | FMax)) => {
            let beyond = if extreme == FMin { FloatCondition::LESS } else { FloatCondition::GREATER };
            let wins = builder.compute(Op::FloatCompare(beyond), Type::I1, &[args[1], args[0]]);
            let is_nan = builder.compute(Op::FloatCompare(FloatCondition::UNORDERED), Type::I1, &[args[0], args[0]]);
            let second = builder.binary(Or, wins, is_nan);
            builder.select(second, args[1], args[0])
        }
        Op::FunnelLeft | Op::FunnelRight => funnel(builder, op == Op::FunnelLeft, args[0], args[1], args[2]),
        Op::Overflows(kind) => overflows(builder, kind, args[0], args[1]),
        _ => widen::refuse(builder, op, ty),
    }
}

/// Sums neighbouring fields of 1, 2 and 4 bits, and lets a multiplication sum the bytes.
fn count_ones(builder: &mut Builder, mut value: Value) -> Value {
    let odd = builder.with_constant(LShr, value, 1u32);
    let odd = builder.with_constant(And, odd, alternating(1));
    value = builder.binary(Sub, value, odd);
    let [low, high] = alternate_fields(builder, value, 2);
    value = builder.binary(Add, low, high);
    let high = builder.with_constant(LShr, value, 4u32);
    value = builder.binary(Add, value, high);
    value = builder.with_constant(And, value, alternating(4));
    value = builder.with_constant(Mul, value, u128::MAX / 0xff);
    builder.with_constant(LShr, value, builder.ty(value).bits() - 8)
}

fn reverse_bits(builder: &mut Builder, value: Value) -> Value {
    let ty = builder.ty(value);
    let swapped = if ty == Type::I8 { value } else { builder.compute(Op::Unary(Unary::SwapBytes), ty, &[value]) };
    [4, 2, 1].into_iter().fold(swapped, |value, width| {
        let [low, high] = alternate_fields(builder, value, width);
        let low = builder.with_constant(Shl, low, width);
        builder.binary(Or, low, high)
    })
}

/// The even fields of this width, and the odd ones moved down to the same places.
fn alternate_fields(builder: &mut Builder, value: Value, width: u32) -> [Value; 2] {
    let high = builder.with_constant(LShr, value, width);
    [value, high].map(|fields| builder.with_constant(And, fields, alternating(width)))
}

fn change_sign(builder: &mut Builder, op: Op, ty: Type, args: &[Value]) -> Value {
    let (sign, bits) = (1u128 << (ty.bits() - 1), builder.bits_of(args[0]));
    let mut bits = match op {
        Op::Unary(Unary::FNeg) => builder.with_constant(Xor, bits, sign),
        _ => builder.with_constant(And, bits, !sign),
    };
    if let [_, donor] = *args {
        let donor = builder.bits_of(donor);
        let donated = builder.with_constant(And, donor, sign);
        bits = builder.binary(Or, bits, donated);
    }
    builder.convert(Conversion::Bitcast, bits, ty)
}

fn multiply_high(builder: &mut Builder, signed: bool, a: Value, b: Value) -> Value {
    let (ty, bits) = (builder.ty(a), builder.ty(a).bits());
    if bits < builder.rules.word.bits() {
        let [a, b] = [a, b].map(|factor| builder.resize(factor, Type::int(2 * bits), signed));
        let product = builder.binary(Mul, a, b);
        let high = builder.with_constant(LShr, product, bits);
        return builder.resize(high, ty, false);
    }
    if signed {
        // Read as unsigned, a negative factor adds the other factor to the high half.
        let high = builder.binary(UMulHigh, a, b);
        return [(a, b), (b, a)].into_iter().fold(high, |high, (factor, other)| {
            let negative = builder.with_constant(AShr, factor, bits - 1);
            let excess = builder.binary(And, negative, other);
            builder.binary(Sub, high, excess)
        });
    }
    let ([a_low, a_high], [b_low, b_high]) = (digits(builder, a), digits(builder, b));
    let lowest = builder.binary(Mul, a_low, b_low);
    let [_, carry] = digits(builder, lowest);
    let middle = multiply_add(builder, a_high, b_low, carry);
    let [middle, first_carry] = digits(builder, middle);
    let middle = multiply_add(builder, a_low, b_high, middle);
    let [_, second_carry] = digits(builder, middle);
    let high = multiply_add(builder, a_high, b_high, first_carry);
    builder.binary(Add, high, second_carry)
}

/// A value's low and high halves, each in the value's own type.
fn digits(builder: &mut Builder, value: Value) -> [Value; 2] {
    let half = builder.ty(value).bits() / 2;
    [builder.with_constant(And, value, (1u128 << half) - 1), builder.with_constant(LShr, value, half)]
}

fn multiply_add(builder: &mut Builder, a: Value, b: Value, addend: Value) -> Value {
    let product = builder.binary(Mul, a, b);
    builder.binary(Add, product, addend)
}

fn funnel(builder: &mut Builder, left: bool, high: Value, low: Value, amount: Value) -> Value {
    let (ty, bits) = (builder.ty(high), builder.ty(high).bits());
    let ((towards, kept), (away, entering)) =
        if left { ((Shl, high), (LShr, low)) } else { ((LShr, low), (Shl, high)) };
    let amount = if bits.is_power_of_two() {
        builder.with_constant(And, amount, bits - 1)
    } else {
        builder.with_constant(URem, amount, bits)
    };
    let entering = match builder.known(amount) {
        Some(0) => return kept,
        Some(amount) => builder.with_constant(away, entering, u128::from(bits) - amount),
        None => {
            // In two steps, since a shift by the whole width is undefined.
            let (entering, most) =
                (builder.with_constant(away, entering, 1u32), builder.constant(ty, (bits - 1).into()));
            let rest = builder.binary(Sub, most, amount);
            builder.binary(away, entering, rest)
        }
    };
    let kept = builder.binary(towards, kept, amount);
    builder.binary(Or, kept, entering)
}

fn overflows(builder: &mut Builder, kind: Overflow, a: Value, b: Value) -> Value {
    match kind {
        Overflow::UAdd => {
            let sum = builder.binary(Add, a, b);
            builder.compare(Condition::ULt, sum, a)
        }
        Overflow::USub => builder.compare(Condition::ULt, a, b),
        Overflow::SAdd | Overflow::SSub => {
            let result = builder.binary(if kind == Overflow::SAdd { Add } else { Sub }, a, b);
            let changed = builder.binary(Xor, result, a);
            let opposed = builder.binary(Xor, if kind == Overflow::SAdd { result } else { a }, b);
            let both = builder.binary(And, changed, opposed);
            builder.compare_with(Condition::SLt, both, 0)
        }
        Overflow::UMul => {
            let high = builder.binary(UMulHigh, a, b);
            builder.compare_with(Condition::Ne, high, 0)
        }
        Overflow::SMul => {
            let (low, high) = (builder.binary(Mul, a, b), builder.binary(SMulHigh, a, b));
            let sign = builder.with_constant(AShr, low, builder.ty(a).bits() - 1);
            builder.compare(Condition::Ne, high, sign)
        }
    }
}

/// Every other field of this width, from the lowest: `0x55…`, `0x33…`, `0x0f…`.
fn alternating(width: u32) -> u128 {
    u128::MAX / ((1 << width) + 1)
}
