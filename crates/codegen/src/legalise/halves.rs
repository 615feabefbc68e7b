//! Does an operation on integers that are too wide for the target, as operations on their halves.

use super::{Builder, expand, library, widen};
use ir::Binary::*;
use ir::Conversion::*;
use ir::{Binary, Condition, Op, Type, Unary};
use mir::Value;

pub(super) fn by_halves(builder: &mut Builder, op: Op, ty: Type, args: &[Value]) -> Value {
    let halves = match op {
        Op::Convert(Truncate) => return builder.resize(halves(builder, args[0])[0], ty, false),
        Op::Convert(conversion @ (ZeroExtend | SignExtend)) => {
            let half = Type::int(ty.bits() / 2);
            let low = builder.resize(args[0], half, conversion == SignExtend);
            [low, fill(builder, low, conversion == SignExtend)]
        }
        Op::Convert(_) if ty == Type::F16 || builder.ty(args[0]) == Type::F16 => {
            return widen::promote(builder, op, ty, args);
        }
        Op::Convert(_) | Op::Binary(SDiv | UDiv | SRem | URem) => return library::library(builder, op, ty, args),
        Op::Compare(condition) => return compare_halves(builder, condition, args[0], args[1]),
        Op::Select => {
            let (then, otherwise) = (halves(builder, args[1]), halves(builder, args[2]));
            [0, 1].map(|half| builder.select(args[0], then[half], otherwise[half]))
        }
        Op::Unary(unary) => unary_halves(builder, unary, args[0]),
        Op::Binary(shift @ (Shl | LShr | AShr)) => shift_halves(builder, shift, args[0], args[1]),
        Op::Binary(binary @ (Add | Sub | Mul | And | Or | Xor)) => binary_halves(builder, binary, args[0], args[1]),
        _ => return expand::expand(builder, op, ty, args),
    };
    builder.made_of(ty, &halves)
}

fn halves(builder: &Builder, value: Value) -> [Value; 2] {
    let parts = &builder.parts[&value];
    [parts[0], parts[1]]
}

/// What lies above a value that is extended.
fn fill(builder: &mut Builder, value: Value, signed: bool) -> Value {
    let ty = builder.ty(value);
    if signed { builder.with_constant(AShr, value, ty.bits() - 1) } else { builder.constant(ty, 0) }
}

fn binary_halves(builder: &mut Builder, op: Binary, a: Value, b: Value) -> [Value; 2] {
    let ([a_low, a_high], [b_low, b_high]) = (halves(builder, a), halves(builder, b));
    let low = builder.binary(op, a_low, b_low);
    let high = match op {
        Add | Sub => {
            let carry = if op == Add { [low, a_low] } else { [a_low, b_low] };
            let carry = builder.compare(Condition::ULt, carry[0], carry[1]);
            let carry = builder.resize(carry, builder.ty(low), false);
            let high = builder.binary(op, a_high, b_high);
            builder.binary(op, high, carry)
        }
        Mul => {
            let carried = builder.binary(UMulHigh, a_low, b_low);
            [(a_low, b_high), (a_high, b_low)].into_iter().fold(carried, |sum, (a, b)| {
                let product = builder.binary(Mul, a, b);
                builder.binary(Add, sum, product)
            })
        }
        _ => builder.binary(op, a_high, b_high),
    };
    [low, high]
}

fn shift_halves(builder: &mut Builder, op: Binary, value: Value, amount: Value) -> [Value; 2] {
    let ([low, high], [amount, _]) = (halves(builder, value), halves(builder, amount));
    let half = builder.ty(low);
    let crosses = builder.with_constant(And, amount, half.bits());
    let crosses = builder.compare_with(Condition::Ne, crosses, 0);
    let amount = builder.with_constant(And, amount, half.bits() - 1);
    let (funnel, leading) = if op == Shl { (Op::FunnelLeft, low) } else { (Op::FunnelRight, high) };
    let shifted = builder.binary(op, leading, amount);
    let mixed = match builder.known(amount) {
        Some(0) => [low, high][usize::from(op == Shl)],
        _ => builder.compute(funnel, half, &[high, low, amount]),
    };
    let fill = fill(builder, high, op == AShr);
    let (emptied, filled) = (builder.select(crosses, fill, shifted), builder.select(crosses, shifted, mixed));
    if op == Shl { [emptied, filled] } else { [filled, emptied] }
}

fn unary_halves(builder: &mut Builder, op: Unary, value: Value) -> [Value; 2] {
    let halves = halves(builder, value);
    let half = builder.ty(halves[0]);
    let [low, high] = halves.map(|part| builder.compute(Op::Unary(op), half, &[part]));
    let count = match op {
        Unary::CountOnes => builder.binary(Add, low, high),
        Unary::LeadingZeros | Unary::TrailingZeros => {
            let (part, near, far) =
                if op == Unary::LeadingZeros { (halves[1], high, low) } else { (halves[0], low, high) };
            let is_zero = builder.compare_with(Condition::Eq, part, 0);
            let far = builder.with_constant(Add, far, half.bits());
            builder.select(is_zero, far, near)
        }
        _ => return [high, low],
    };
    [count, builder.constant(half, 0)]
}

fn compare_halves(builder: &mut Builder, condition: Condition, a: Value, b: Value) -> Value {
    use Condition::*;
    let ([a_low, a_high], [b_low, b_high]) = (halves(builder, a), halves(builder, b));
    let (strict, unsigned) = match condition {
        Eq | Ne => {
            let (low, high) = (builder.binary(Xor, a_low, b_low), builder.binary(Xor, a_high, b_high));
            let difference = builder.binary(Or, low, high);
            return builder.compare_with(condition, difference, 0);
        }
        SLt | SGe | ULt | UGe if builder.known(b_low) == Some(0) => return builder.compare(condition, a_high, b_high),
        SGt | SGe | UGt | UGe => return compare_halves(builder, condition.swapped(), b, a),
        SLt => (SLt, ULt),
        SLe => (SLt, ULe),
        ULt | ULe => (ULt, condition),
    };
    let (by_high, tied) = (builder.compare(strict, a_high, b_high), builder.compare(Eq, a_high, b_high));
    let by_low = builder.compare(unsigned, a_low, b_low);
    let by_low = builder.binary(And, tied, by_low);
    builder.binary(Or, by_high, by_low)
}
