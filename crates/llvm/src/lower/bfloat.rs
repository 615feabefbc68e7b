//! `__bf16`, the upper half of a `float`. It travels as a `_Float16` of the same bits, and computes as a `float`.

use super::builder::Builder;
use crate::syntax::shaped;
use ir::{Binary, Build, Conversion, FloatCondition, Op, Type, Unary, Value};

const SHIFT: u128 = 16;
const QUIET_BIT: u128 = 1 << 22;

fn as_lanes(build: &mut Builder, conversion: Conversion, value: Value, lane: Type) -> Value {
    build.convert(conversion, value, shaped(lane, build.ty(value)))
}

fn compare(build: &mut Builder, condition: FloatCondition, left: Value, right: Value) -> Value {
    build.emit(Op::FloatCompare(condition), shaped(Type::I1, build.ty(left)), &[left, right])
}

/// The `float` of the same value.
pub fn widen(build: &mut Builder, value: Value) -> Value {
    let bits = as_lanes(build, Conversion::Bitcast, value, Type::I16);
    let bits = as_lanes(build, Conversion::ZeroExtend, bits, Type::I32);
    let bits = build.binary_with(Binary::Shl, bits, SHIFT);
    as_lanes(build, Conversion::Bitcast, bits, Type::F32)
}

/// Rounds a `float` or anything wider to the nearest, with ties to even.
pub fn narrow(build: &mut Builder, value: Value) -> Value {
    let bits = float_bits(build, value);
    let kept = build.binary_with(Binary::LShr, bits, SHIFT);
    let is_odd = build.binary_with(Binary::And, kept, 1);
    let nearly_half = build.binary_with(Binary::Add, bits, (1 << (SHIFT - 1)) - 1);
    let rounded = build.binary(Binary::Add, nearly_half, is_odd);
    let is_nan = compare(build, FloatCondition::UNORDERED, value, value);
    let quiet = build.binary_with(Binary::Or, bits, QUIET_BIT);
    let bits = build.select(is_nan, quiet, rounded);
    let bits = build.binary_with(Binary::LShr, bits, SHIFT);
    let bits = as_lanes(build, Conversion::Truncate, bits, Type::I16);
    as_lanes(build, Conversion::Bitcast, bits, Type::F16)
}

/// Where no `float` equals the value, the neighbour with an odd last bit. Rounding that again makes no second error.
fn float_bits(build: &mut Builder, value: Value) -> Value {
    let nearest = as_lanes(build, Conversion::FloatResize, value, Type::F32);
    let bits = as_lanes(build, Conversion::Bitcast, nearest, Type::I32);
    if nearest == value {
        return bits;
    }
    let back = build.convert(Conversion::FloatResize, nearest, build.ty(value));
    let [rounded, exact] = [back, value].map(|each| build.unary(Unary::FAbs, each));
    let [went_up, is_inexact] = [FloatCondition::GREATER, FloatCondition::GREATER | FloatCondition::LESS].map(|test| {
        let holds = compare(build, test, rounded, exact);
        as_lanes(build, Conversion::ZeroExtend, holds, Type::I32)
    });
    let truncated = build.binary(Binary::Sub, bits, went_up);
    build.binary(Binary::Or, truncated, is_inexact)
}
