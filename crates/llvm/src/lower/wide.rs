//! Integers of more than 128 bits, which clang uses for a long run of packed bit-fields.
//!
//! One is its 64-bit words, lowest first, the last of them as wide as what remains. Only what bit-fields need is
//! supported: bitwise operations, shifts by constants, and changes of width.

use super::builder::{Builder, Parts, one};
use crate::decode::cursor::Result;
use crate::decode::types::{Ty, words};
use crate::syntax::WRONG_TYPES;
use ir::{Binary, Build, Conversion, Type, Value};

/// An integer extended without end. `None` stands for a word of zeros.
struct Extended {
    words: Vec<Value>,
    above: Option<Value>,
}

pub fn shift(build: &mut Builder, op: Binary, value: &[Value], amount: u128) -> Parts {
    let bits: u32 = value.iter().map(|&word| build.ty(word).bits()).sum();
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
    (start.div_euclid(64)..).zip(words(bits)).map(part).collect()
}
