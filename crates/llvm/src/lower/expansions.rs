//! Intrinsics that have no operation of their own, spelt out in those that exist. None needs a branch.

use super::builder::Builder;
use crate::syntax::shaped;
use ir::{Binary, Build, Condition, Conversion, Detail, Flags, FloatCondition, Inst, Op, Overflow, Type, Value};

pub fn absolute(build: &mut Builder, value: Value) -> Value {
    let zero = build.constant(build.ty(value), 0);
    let (negated, is_negative) = (build.binary(Binary::Sub, zero, value), build.compare(Condition::SLt, value, zero));
    build.select(is_negative, negated, value)
}

pub fn extreme(build: &mut Builder, name: &str, left: Value, right: Value) -> Option<Value> {
    let condition = match name {
        "smin" => Condition::SLt,
        "smax" => Condition::SGt,
        "umin" => Condition::ULt,
        "umax" => Condition::UGt,
        _ => return None,
    };
    let is_left = build.compare(condition, left, right);
    Some(build.select(is_left, left, right))
}

pub fn three_way(build: &mut Builder, greater: Condition, left: Value, right: Value, ty: Type) -> Value {
    let [above, below] = [greater, greater.swapped()].map(|condition| {
        let holds = build.compare(condition, left, right);
        build.convert(Conversion::ZeroExtend, holds, ty)
    });
    build.binary(Binary::Sub, above, below)
}

pub fn saturating(build: &mut Builder, (op, overflow): (Binary, Overflow), left: Value, right: Value) -> Value {
    let (ty, wrapped) = (build.ty(left), build.binary(op, left, right));
    let sign = ty.lane().bits() - 1;
    let (overflows, limit) = match overflow {
        Overflow::UAdd => (build.compare(Condition::ULt, wrapped, left), build.constant(ty, u128::MAX)),
        Overflow::USub => (build.compare(Condition::ULt, left, right), build.constant(ty, 0)),
        _ => {
            // It overflowed if the result moved the other way than the right operand's sign says.
            let moved = build.compare(if op == Binary::Add { Condition::SLt } else { Condition::SGt }, wrapped, left);
            let is_negative = build.compare_with(Condition::SLt, right, 0);
            let wrong_sign = build.binary_with(Binary::AShr, wrapped, sign.into());
            (build.binary(Binary::Xor, moved, is_negative), build.binary_with(Binary::Xor, wrong_sign, 1 << sign))
        }
    };
    build.select(overflows, limit, wrapped)
}

fn float_compare(build: &mut Builder, condition: FloatCondition, left: Value, right: Value) -> Value {
    build.emit(Op::FloatCompare(condition), shaped(Type::I1, build.ty(left)), &[left, right])
}

pub fn float_constant(build: &mut Builder, ty: Type, number: f64) -> Value {
    let (resize, bits) = (Op::Convert(Conversion::FloatResize), number.to_bits().into());
    let converted = ir::eval::evaluate(resize, ty.lane(), Flags::empty(), &[(Type::F64, bits)]);
    build.constant(ty, converted.unwrap_or(bits))
}

fn bits_of(build: &mut Builder, value: Value) -> Value {
    let ty = build.ty(value);
    build.convert(Conversion::Bitcast, value, shaped(Type::int(ty.lane().bits()), ty))
}

pub fn float_extreme(build: &mut Builder, name: &str, left: Value, right: Value) -> Option<Value> {
    let (op, zeros) = match name {
        "minnum" | "minimumnum" | "fmin" => return Some(build.binary(Binary::FMin, left, right)),
        "maxnum" | "maximumnum" | "fmax" => return Some(build.binary(Binary::FMax, left, right)),
        "minimum" | "fminimum" => (Binary::FMin, Binary::Or),
        "maximum" | "fmaximum" => (Binary::FMax, Binary::And),
        _ => return None,
    };
    // These two put -0 below +0, and give a NaN if either operand is one.
    let (plain, left_bits, right_bits) = (build.binary(op, left, right), bits_of(build, left), bits_of(build, right));
    let merged = build.binary(zeros, left_bits, right_bits);
    let merged = build.convert(Conversion::Bitcast, merged, build.ty(left));
    let is_equal = float_compare(build, FloatCondition::EQUAL, left, right);
    let ordered = build.select(is_equal, merged, plain);
    let nan = build.binary(Binary::FAdd, left, right);
    let is_nan = float_compare(build, FloatCondition::UNORDERED, left, right);
    Some(build.select(is_nan, nan, ordered))
}

pub fn saturating_conversion(build: &mut Builder, value: Value, to: Type, is_signed: bool) -> Value {
    let (from, width) = (build.ty(value), to.lane().bits() - u32::from(is_signed));
    let (top, highest) = (2f64.powi(width as i32), u128::MAX.unbounded_shr(128 - width));
    let (conversion, bottom, lowest) = match is_signed {
        true => (Conversion::FloatToSigned, -top, !highest),
        false => (Conversion::FloatToUnsigned, 0.0, 0),
    };
    let mut result = build.convert(conversion, value, to);
    for (outcomes, bound, limit) in [
        (FloatCondition::GREATER | FloatCondition::EQUAL, top, highest),
        (FloatCondition::LESS | FloatCondition::EQUAL, bottom, lowest),
        (FloatCondition::UNORDERED, 0.0, 0),
    ] {
        let (bound, limit) = (float_constant(build, from, bound), build.constant(to, limit));
        let is_beyond = float_compare(build, outcomes, value, bound);
        result = build.select(is_beyond, limit, result);
    }
    result
}

/// Read as an unsigned number, a float's bits pass through the classes in order: first the positive ones, then the
/// negative. So each run of classes is one test of a range.
pub fn is_in_classes(build: &mut Builder, value: Value, classes: u128) -> Value {
    /// The bits of `classes` for zero, subnormal, normal, infinity, signalling NaN and quiet NaN.
    const POSITIVE: [u32; 6] = [6, 7, 8, 9, 0, 1];
    const NEGATIVE: [u32; 6] = [5, 4, 3, 2, 0, 1];
    let ty = build.ty(value);
    let (fraction, explicit_one) = match ty.lane() {
        Type::F16 => (10, 0),
        Type::F32 => (23, 0),
        Type::F64 => (52, 0),
        Type::F80 => (63, 1 << 63),
        _ => (112, 0),
    };
    let (sign, normal) = (1u128 << (ty.lane().bits() - 1), (1 << fraction) + explicit_one);
    let infinity = sign - normal + explicit_one;
    let starts = [0, 1, normal, infinity, infinity + 1, infinity + (1 << (fraction - 1)), sign];
    let wanted = |order: [u32; 6]| order.map(|class| classes >> class & 1 == 1);

    let (mut bits, mut halves) = (bits_of(build, value), &[(0, wanted(POSITIVE)), (sign, wanted(NEGATIVE))][..]);
    if explicit_one != 0 {
        bits = as_x87_reads(build, bits, starts[4]);
    }
    if wanted(POSITIVE) == wanted(NEGATIVE) {
        (bits, halves) = (build.binary_with(Binary::And, bits, sign - 1), &halves[..1]);
    }
    let mut result = None;
    for (base, wanted) in halves {
        for first in (0..6).filter(|&class| wanted[class] && (class == 0 || !wanted[class - 1])) {
            let end = (first..6).find(|&class| !wanted[class]).unwrap_or(6);
            let distance = build.binary_with(Binary::Sub, bits, base + starts[first]);
            let is_within = build.compare_with(Condition::ULt, distance, starts[end] - starts[first]);
            result = Some(result.map_or(is_within, |earlier| build.binary(Binary::Or, earlier, is_within)));
        }
    }
    result.unwrap_or_else(|| build.constant(shaped(Type::I1, ty), 0))
}

/// The x87 format spells out a number's leading bit. Where that contradicts the exponent, the processor sees a
/// signalling NaN if the bit is clear, and a number with the least normal exponent if it is set.
fn as_x87_reads(build: &mut Builder, bits: Value, signalling_nan: u128) -> Value {
    let [exponent, leading] = [0x7fff << 64, 1 << 63].map(|mask| build.binary_with(Binary::And, bits, mask));
    let [has_exponent, has_leading] = [exponent, leading].map(|part| build.compare_with(Condition::Ne, part, 0));
    let (nan, normal) = (build.constant(build.ty(bits), signalling_nan), build.binary_with(Binary::Or, bits, 1 << 64));
    let (large, small) = (build.select(has_leading, bits, nan), build.select(has_leading, normal, bits));
    build.select(has_exponent, large, small)
}

/// Sums and products of floating-point numbers go lane by lane, unless the call `reassociates`.
pub fn reduction(build: &mut Builder, stem: &str, args: &[Value], reassociates: bool) -> Option<Value> {
    let (name, (&whole, start)) = (stem.strip_prefix("vector.reduce.")?, args.split_last()?);
    let ty = build.ty(whole);
    if ty.lane().is_float() != name.starts_with('f') || !build.all_are(start, ty.lane()) {
        return None;
    }
    let combine = |build: &mut Builder, left, right| {
        let op = match name {
            "add" => Binary::Add,
            "mul" => Binary::Mul,
            "and" => Binary::And,
            "or" => Binary::Or,
            "xor" => Binary::Xor,
            "fadd" => Binary::FAdd,
            "fmul" => Binary::FMul,
            _ if ty.lane().is_int() => return extreme(build, name, left, right),
            _ => return float_extreme(build, name, left, right),
        };
        Some(build.binary(op, left, right))
    };
    let (mut vector, mut count) = (whole, ty.lanes());
    while (reassociates || start.is_empty()) && ty.lane() != Type::I1 && count > 2 && count.is_power_of_two() {
        count /= 2;
        // A vector that is too short for a register repeats its lanes.
        let length = count.max(64 / ty.lane().bits());
        let [low, high] = [0, count].map(|first| {
            let lanes = Detail::Lanes((0..length).map(|lane| Some((first + lane % count) as u16)).collect());
            build.add(Inst::new(Op::Shuffle, ty.repeated(length), &[vector; 2]).with_detail(lanes))
        });
        vector = combine(build, low, high)?;
    }
    let mut result = start.first().copied();
    for index in 0..count {
        let lane = build.lane(vector, index);
        result = Some(result.map_or(Some(lane), |earlier| combine(build, earlier, lane))?);
    }
    result
}
