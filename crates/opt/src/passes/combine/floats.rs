//! Floating point, by rules that hold for every value, NaNs and signed zeros included.

use crate::analysis::conditions::condition_given;
use crate::build::Builder;
use crate::inspect::Inspect;
use ir::{Binary, Flags, FloatCondition, Inst, Op, Type, Unary, Value};

/// Dividing by a power of two gives exactly what multiplying by its reciprocal does.
pub fn divide(build: &mut Builder, dividend: Value, divisor: Value) -> Option<Value> {
    let (ty, bits) = (build.ty(divisor), build.unsigned(divisor)?);
    let (fraction_bits, bias) = match ty {
        Type::F32 => (f32::MANTISSA_DIGITS - 1, f32::MAX_EXP as u128 - 1),
        Type::F64 => (f64::MANTISSA_DIGITS - 1, f64::MAX_EXP as u128 - 1),
        _ => return None,
    };
    let exponent = bits >> fraction_bits;
    if bits.trailing_zeros() < fraction_bits || !(1..2 * bias).contains(&exponent) {
        return None;
    }
    Some(build.immediate(Binary::FMul, dividend, (2 * bias - exponent) << fraction_bits))
}

pub fn compare(build: &mut Builder, condition: FloatCondition, first: Value, second: Value) -> Option<Value> {
    let holds = |outcome, value: Value, other: Option<u128>| {
        let (ty, bits) = (build.ty(value), build.unsigned(value));
        let args = bits.map(|bits| [(ty, bits), (ty, other.unwrap_or(bits))]);
        args.and_then(|args| ir::eval::fold(Op::FloatCompare(outcome), Type::I1, Flags::empty(), &args)) == Some(1)
    };
    let possible = if [first, second].into_iter().any(|value| holds(FloatCondition::UNORDERED, value, None)) {
        FloatCondition::UNORDERED
    } else if build[first].op == Op::Unary(Unary::FAbs) && holds(FloatCondition::EQUAL, second, Some(0)) {
        !FloatCondition::LESS
    } else {
        FloatCondition::all()
    };
    condition_given(possible, condition).map(|outcome| build.constant(Type::I1, outcome.into()))
}

/// Makes one comparison of two that have the same arguments.
pub fn merge(build: &mut Builder, op: Binary, first: Value, second: Value) -> Option<Value> {
    let (Op::FloatCompare(one), Op::FloatCompare(other)) = (build[first].op, build[second].op) else { return None };
    let other = match (&build[first].args[..], &build[second].args[..]) {
        (same, args) if same == args => other,
        (&[left, right], args) if args == [right, left] => other.swapped(),
        _ => return None,
    };
    let both = match op {
        Binary::And => one & other,
        Binary::Or => one | other,
        _ => one ^ other,
    };
    let merged = Inst::new(Op::FloatCompare(both), Type::I1, &build[first].args);
    Some(build.insert(merged))
}
