//! Integers of more than 128 bits: C's `_BitInt`, and a long run of packed bit-fields.
//!
//! One is its 64-bit words, lowest first, the last of them as wide as what remains.

use super::builder::{Builder, Parts, one};
use super::intrinsics::arithmetic;
use super::words::{self, Words};
use crate::decode::cursor::Result;
use crate::decode::types::{Ty, words as word_types};
use crate::limits;
use crate::syntax::WRONG_TYPES;
use ir::{Binary, Build, Condition, Conversion, Overflow, Type, Unary, Value};

/// An integer extended without end. `None` stands for a word of zeros.
struct Extended {
    words: Vec<Value>,
    above: Option<Value>,
}

pub fn shift(build: &mut Builder, op: Binary, value: &[Value], amount: u128) -> Parts {
    let bits = width(build, value);
    let (amount, value) = (amount.min(bits.into()) as i64, extended(build, value, op == Binary::AShr));
    window(build, &value, if op == Binary::Shl { -amount } else { amount }, bits)
}

/// Changes the width of an integer, where either width may be over 128.
pub fn resize(build: &mut Builder, value: &[Value], to: &Ty, is_signed: bool) -> Result<Parts> {
    build.require(value.iter().all(|&part| build.ty(part).is_int()), WRONG_TYPES)?;
    let value = extended(build, value, is_signed);
    match *to {
        Ty::Wide(bits) => build.module.types.flatten(to, &build.at).map(|_| window(build, &value, 0, bits)),
        Ty::Value(ty) if ty.is_int() => {
            let parts = window(build, &value, 0, ty.bits());
            let low = build.convert(Conversion::ZeroExtend, parts[0], ty);
            let Some(&high) = parts.get(1) else { return Ok(one(low)) };
            let high = build.convert(Conversion::ZeroExtend, high, ty);
            let high = build.binary_with(Binary::Shl, high, 64);
            Ok(one(build.binary(Binary::Or, high, low)))
        }
        _ => build.at.fail(WRONG_TYPES),
    }
}

fn extended(build: &mut Builder, parts: &[Value], is_signed: bool) -> Extended {
    let (extension, shift) =
        if is_signed { (Conversion::SignExtend, Binary::AShr) } else { (Conversion::ZeroExtend, Binary::LShr) };
    let mut words = Vec::new();
    for &part in parts {
        words.push(build.resize(part, Type::I64, extension));
        if build.ty(part).bits() > 64 {
            let high = build.binary_with(shift, part, 64);
            words.push(build.convert(Conversion::Truncate, high, Type::I64));
        }
    }
    let above = words.last().filter(|_| is_signed).map(|&top| build.binary_with(Binary::AShr, top, 63));
    Extended { words, above }
}

/// The integer of this width that starts at this bit. Below bit 0 are zeros.
fn window(build: &mut Builder, value: &Extended, start: i64, bits: u32) -> Parts {
    let word = |index: i64| value.words.get(usize::try_from(index).ok()?).copied().or(value.above);
    let within = start.rem_euclid(64) as u128;
    let part = |(index, ty)| {
        let low = word(index).map(|low| if within == 0 { low } else { build.binary_with(Binary::LShr, low, within) });
        let high =
            word(index + 1).filter(|_| within != 0).map(|high| build.binary_with(Binary::Shl, high, 64 - within));
        match low.into_iter().chain(high).reduce(|low, high| build.binary(Binary::Or, low, high)) {
            Some(joined) => build.convert(Conversion::Truncate, joined, ty),
            None => build.constant(ty, 0),
        }
    };
    (start.div_euclid(64)..).zip(word_types(bits)).map(part).collect()
}

/// The words of an integer, with the highest extended to 64 bits.
fn spread(build: &mut Builder, parts: &[Value], is_signed: bool) -> Words {
    extended(build, parts, is_signed).words
}

/// The inverse of [`spread`], which also drops any words above.
fn gather(build: &mut Builder, number: &[Value], bits: u32) -> Parts {
    number.iter().zip(word_types(bits)).map(|(&word, ty)| build.convert(Conversion::Truncate, word, ty)).collect()
}

fn width(build: &Builder, parts: &[Value]) -> u32 {
    parts.iter().map(|&word| build.ty(word).bits()).sum()
}

/// The code for a product or a quotient grows with the square of the width.
fn check_width(build: &Builder, bits: u32) -> Result<()> {
    let limit = limits::PRODUCT_BITS;
    build.require(bits <= limit, &format!("a product or a quotient of {bits} bits exceeds the limit of {limit}"))
}

pub fn binary(build: &mut Builder, op: Binary, left: &[Value], right: &[Value]) -> Result<Parts> {
    use Binary::*;
    if matches!(op, And | Or | Xor) {
        return Ok(left.iter().zip(right).map(|(&left, &right)| build.binary(op, left, right)).collect());
    }
    let (bits, is_signed) = (width(build, left), matches!(op, AShr | SDiv | SRem));
    let [left, right] = [left, right].map(|parts| spread(build, parts, is_signed));
    let result = match op {
        Add | Sub => words::add(build, op, &left, &right),
        Shl | LShr | AShr => words::shift(build, op, &left, right[0]),
        Mul => check_width(build, bits).map(|()| words::multiply(build, &left, &right))?,
        UDiv | URem | SDiv | SRem => {
            check_width(build, bits)?;
            let [(left, left_sign), (right, right_sign)] = [left, right].map(|it| magnitude(build, it, is_signed));
            let [quotient, remainder] = words::divide(build, &left, &right);
            let product_sign = build.binary(Xor, left_sign, right_sign);
            match op {
                UDiv => quotient,
                URem => remainder,
                SDiv => words::negate_if(build, &quotient, product_sign),
                _ => words::negate_if(build, &remainder, left_sign),
            }
        }
        _ => return build.at.fail(WRONG_TYPES),
    };
    Ok(gather(build, &result, bits))
}

/// With the number's [`words::sign`].
fn magnitude(build: &mut Builder, number: Words, is_signed: bool) -> (Words, Value) {
    if !is_signed {
        return (number, words::word(build, 0));
    }
    let sign = words::sign(build, &number);
    (words::negate_if(build, &number, sign), sign)
}

/// An intrinsic on integers of this width. `None` if it is not one that C's builtins bring.
pub fn intrinsic(build: &mut Builder, stem: &str, args: &[Value], bits: u32) -> Result<Option<Parts>> {
    let count = word_types(bits).count();
    let is_integer = |parts: &&[Value]| parts.iter().map(|&part| build.ty(part)).eq(word_types(bits));
    let (first, second) = (args.get(..count).filter(is_integer), args.get(count..).filter(is_integer));
    let spare = u128::from(64 * count as u32 - bits);
    Ok(match (stem, stem.strip_suffix(".with.overflow").and_then(arithmetic), first, second) {
        (_, Some((op, overflow)), Some(left), Some(right)) => {
            let is_signed = matches!(overflow, Overflow::SAdd | Overflow::SSub | Overflow::SMul);
            let exact_bits = if op == Binary::Mul { 2 * bits } else { bits + 1 };
            let widen = |build: &mut Builder, parts: &[Value]| {
                let value = extended(build, parts, is_signed);
                window(build, &value, 0, exact_bits)
            };
            let (left, right) = (widen(build, left), widen(build, right));
            let exact = binary(build, op, &left, &right)?;
            let mut parts = resize(build, &exact, &Ty::Wide(bits), false)?;
            let kept = widen(build, &parts);
            parts.push(words::compare(build, Condition::Ne, &kept, &exact));
            Some(parts)
        }
        ("ctpop" | "ctlz" | "cttz", _, Some(value), _) => {
            let number = spread(build, value, false);
            let counted = match stem {
                "ctpop" => words::count(build, Unary::CountOnes, &number),
                "ctlz" => {
                    let with_spare = words::count(build, Unary::LeadingZeros, &number);
                    build.binary_with(Binary::Sub, with_spare, spare)
                }
                _ => {
                    let (zeros, most) =
                        (words::count(build, Unary::TrailingZeros, &number), words::word(build, bits.into()));
                    let is_within = build.compare(Condition::ULt, zeros, most);
                    build.select(is_within, zeros, most)
                }
            };
            Some(resize(build, &[counted], &Ty::Wide(bits), false)?)
        }
        _ => None,
    })
}

/// The bits of a floating-point type below its exponent, and the exponent's bias.
fn format(ty: Type) -> (u32, u32) {
    match ty {
        Type::F16 => (10, 15),
        Type::F32 => (23, 127),
        Type::F64 => (52, 1023),
        Type::F80 => (64, 16383),
        _ => (112, 16383),
    }
}

/// Two to the power of an `i64`, from the least normal exponent to one past the greatest.
fn power_of_two(build: &mut Builder, ty: Type, exponent: Value) -> Value {
    let (fraction, bias) = format(ty);
    let biased = build.binary_with(Binary::Add, exponent, bias.into());
    let biased = build.resize(biased, Type::int(ty.bits()), Conversion::ZeroExtend);
    let bits = build.binary_with(Binary::Shl, biased, fraction.into());
    let bits = build.binary_with(Binary::Or, bits, if ty == Type::F80 { 1 << 63 } else { 0 });
    build.convert(Conversion::Bitcast, bits, ty)
}

/// The value, negated if a [`words::sign`] is set.
fn with_sign(build: &mut Builder, value: Value, sign: Value) -> Value {
    let (is_negative, negated) = (build.compare_with(Condition::Ne, sign, 0), build.unary(Unary::FNeg, value));
    build.select(is_negative, negated, value)
}

/// Converts the highest bits, with a last one that tells whether any below were set, and scales the result.
pub fn to_float(build: &mut Builder, value: &[Value], ty: Type, is_signed: bool) -> Value {
    const KEPT_BITS: u128 = 126;
    let number = spread(build, value, is_signed);
    let (number, sign) = magnitude(build, number, is_signed);
    let (zeros, most) = (words::count(build, Unary::LeadingZeros, &number), 64 * number.len() as u128 - KEPT_BITS);
    let (most, none) = (build.constant(Type::I64, most), words::word(build, 0));
    let (is_long, excess) = (build.compare(Condition::ULt, zeros, most), build.binary(Binary::Sub, most, zeros));
    let dropped = build.select(is_long, excess, none);
    let kept = words::shift(build, Binary::LShr, &number, dropped);
    let trailing = words::count(build, Unary::TrailingZeros, &number);
    let is_inexact = build.compare(Condition::ULt, trailing, dropped);
    let is_inexact = build.convert(Conversion::ZeroExtend, is_inexact, Type::I64);
    let low = build.binary(Binary::Or, kept[0], is_inexact);
    let top = words::join(build, low, kept[1]);
    let rounded = build.convert(Conversion::UnsignedToFloat, top, ty);
    let infinite = words::word(build, u64::from(format(ty).1) + 1);
    let is_finite = build.compare(Condition::ULt, dropped, infinite);
    let exponent = build.select(is_finite, dropped, infinite);
    let scale = power_of_two(build, ty, exponent);
    let result = build.binary(Binary::FMul, rounded, scale);
    with_sign(build, result, sign)
}

/// Takes off one word at a time, from the highest. Each step is exact.
pub fn from_float(build: &mut Builder, value: Value, bits: u32) -> Parts {
    let ty = if build.ty(value).bits() < 64 { Type::F64 } else { build.ty(value) };
    let value = build.convert(Conversion::FloatResize, value, ty);
    let zero = build.constant(ty, 0);
    let is_negative = build.emit(ir::Op::FloatCompare(ir::FloatCondition::LESS), Type::I1, &[value, zero]);
    let (mut rest, mut number) = (build.unary(Unary::FAbs, value), Words::new());
    for exponent in (0..bits.min(format(ty).1)).step_by(64).map(u64::from).rev() {
        let [down, up] = [exponent.wrapping_neg(), exponent].map(|exponent| {
            let exponent = words::word(build, exponent);
            power_of_two(build, ty, exponent)
        });
        let scaled = build.binary(Binary::FMul, rest, down);
        number.insert(0, build.convert(Conversion::FloatToUnsigned, scaled, Type::I64));
        let taken = build.convert(Conversion::UnsignedToFloat, number[0], ty);
        let taken = build.binary(Binary::FMul, taken, up);
        rest = build.binary(Binary::FSub, rest, taken);
    }
    let number = words::resized(build, &number, word_types(bits).count());
    let sign = build.convert(Conversion::SignExtend, is_negative, Type::I64);
    let number = words::negate_if(build, &number, sign);
    gather(build, &number, bits)
}
