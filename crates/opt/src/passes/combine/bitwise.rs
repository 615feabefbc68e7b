//! Logic and shifts.

use super::{Operation, compare, floats};
use crate::analysis::known_bits::{KnownBits, all_ones, is_non_negative};
use crate::build::Builder;
use crate::inspect::Inspect;
use ir::Binary::*;
use ir::Conversion::{SignExtend, ZeroExtend};
use ir::{Code, Flags, Inst, Op, Type, Value};

/// An argument of `value` that has the same `wanted` bits.
pub fn source_of_bits(code: &Code, value: Value, wanted: u128) -> Option<Value> {
    let Op::Binary(op @ (And | Or | Xor | Add)) = code[value].op else { return None };
    let (first, second) = (code[value].args[0], code[value].args[1]);
    // A carry comes from below.
    let wanted = if op == Add { u128::MAX.unbounded_shr(wanted.leading_zeros()) } else { wanted };
    let is_idle = |other| {
        let known = KnownBits::of(code, other);
        wanted & !(if op == And { known.ones } else { known.zeros }) == 0
    };
    is_idle(second).then_some(first).or_else(|| is_idle(first).then_some(second))
}

pub fn logic(build: &mut Builder, operation: Operation) -> Option<Value> {
    let Operation { op, ty, first, second, .. } = operation;
    if let Some(constant) = build.unsigned(second) {
        return with_constant(build, operation, constant);
    }
    if first == second {
        return Some(if op == Xor { build.constant(ty, 0) } else { first });
    }
    for (one, other) in [(first, second), (second, first)] {
        match build.operands(one, op) {
            Some((same, rest) | (rest, same)) if same == other => return Some(if op == Xor { rest } else { one }),
            _ if op == Or
                && let Some(rotation) = rotation(build, one, other) =>
            {
                return Some(rotation);
            }
            _ => {}
        }
    }
    if ty == Type::I1 {
        return compare::merge(build, op, first, second).or_else(|| floats::merge(build, op, first, second));
    }
    let (narrow, other) = (build.converted(first, ZeroExtend)?, build.converted(second, ZeroExtend)?);
    (build.ty(narrow) == Type::I1 && build.ty(other) == Type::I1).then(|| {
        let combined = build.binary(op, narrow, other);
        build.convert(ZeroExtend, combined, ty)
    })
}

fn with_constant(
    build: &mut Builder,
    Operation { op, ty, first, second, .. }: Operation,
    constant: u128,
) -> Option<Value> {
    if build[first].op == Op::Undef && op != Xor {
        return Some(if op == And { build.constant(ty, 0) } else { second });
    }
    if let Some((base, inner)) = build.operands(first, op).filter(|&(_, inner)| build.unsigned(inner).is_some()) {
        let merged = build.binary(op, inner, second);
        return Some(build.binary(op, base, merged));
    }
    if op == Xor {
        if let Some(test) =
            build.converted(first, ZeroExtend).filter(|&test| build.ty(test) == Type::I1 && constant == 1)
        {
            let opposite = build.immediate(Xor, test, constant);
            return Some(build.convert(ZeroExtend, opposite, ty));
        }
        let inverse = match build[first].op {
            Op::Compare(condition) => Op::Compare(condition.inverse()),
            Op::FloatCompare(condition) => Op::FloatCompare(!condition),
            _ => return None,
        };
        let inverse = Inst::new(inverse, ty, &build[first].args);
        return Some(build.insert(inverse));
    }
    let known = KnownBits::of(build, first);
    let wanted = if op == And { constant } else { ty.truncate(!constant) };
    match op {
        And if known.possible(ty) & !constant == 0 => Some(first),
        Or if constant & !known.ones == 0 => Some(first),
        _ if wanted & !(known.zeros | known.ones) == 0 => {
            Some(build.constant(ty, if op == And { known.ones & constant } else { known.ones | constant }))
        }
        _ => {
            let narrow = build.converted(first, SignExtend).filter(|&narrow| wanted <= all_ones(build.ty(narrow)));
            let source = match narrow.filter(|_| build.is_lone(first)) {
                Some(narrow) => build.convert(ZeroExtend, narrow, ty),
                None => source_of_bits(build, first, wanted)?,
            };
            Some(build.binary(op, source, second))
        }
    }
}

/// `left | right`, where they shift one value by amounts that add up to its width.
fn rotation(build: &mut Builder, left: Value, right: Value) -> Option<Value> {
    let ((value, up), (other, down)) = (build.operands(left, Shl)?, build.operands(right, LShr)?);
    let ty = build.ty(value);
    let width = u128::from(ty.bits());
    if value != other || !width.is_power_of_two() || width > 64 {
        return None;
    }
    // Conversions and masks that leave an amount the same modulo the width.
    let strip = |amount: Value| {
        let amount =
            build.converted(amount, ZeroExtend).filter(|&narrow| build.ty(narrow).bits() >= 8).unwrap_or(amount);
        build.with_constant(amount, And).filter(|&(_, mask)| mask == width - 1).map_or(amount, |(amount, _)| amount)
    };
    let complements = |one: Value, other: Value| {
        let difference = build.operands(strip(one), Sub).filter(|&(_, amount)| strip(amount) == strip(other));
        difference.and_then(|(whole, _)| build.unsigned(whole)).is_some_and(|whole| whole % width == 0)
    };
    let (op, amount) = match (build.unsigned(up), build.unsigned(down)) {
        (Some(left), Some(right)) if left + right == width => (Op::FunnelLeft, up),
        _ if complements(down, up) => (Op::FunnelLeft, up),
        _ if complements(up, down) => (Op::FunnelRight, down),
        _ => return None,
    };
    Some(build.insert(Inst::new(op, ty, &[value, value, amount])))
}

pub fn shift(build: &mut Builder, Operation { op, ty, flags, first, second }: Operation) -> Option<Value> {
    if matches!((op, build.signed(first)), (_, Some(0)) | (AShr, Some(-1))) {
        return Some(first);
    }
    if op == AShr && is_non_negative(build, first) {
        return Some(build.flagged(LShr, flags, first, second));
    }
    let (width, ones) = (u128::from(ty.bits()), all_ones(ty));
    let amount = build.unsigned(second).filter(|&amount| amount < width)?;
    if let Op::Binary(inner @ (Shl | LShr | AShr)) = build[first].op
        && let Some((base, earlier)) = build.with_constant(first, inner).filter(|&(_, earlier)| earlier < width)
    {
        let undoes = match (inner, op) {
            (Shl, AShr) => Flags::NO_SIGNED_WRAP,
            (Shl, _) => Flags::NO_UNSIGNED_WRAP,
            _ => Flags::EXACT,
        };
        let is_opposite = (inner == Shl) != (op == Shl);
        match (inner, op) {
            (AShr, AShr) => return Some(build.immediate(op, base, (earlier + amount).min(width - 1))),
            (AShr, LShr) if amount == width - 1 => return Some(build.binary(op, base, second)),
            _ if inner == op && earlier + amount >= width => return Some(build.constant(ty, 0)),
            _ if inner == op => return Some(build.immediate(op, base, earlier + amount)),
            _ if is_opposite && earlier == amount && build[first].flags.contains(undoes) => return Some(base),
            (_, Shl) if earlier == amount && build.is_lone(first) => {
                return Some(build.immediate(And, base, ones << amount));
            }
            (Shl, LShr) if earlier == amount => return Some(build.immediate(And, base, ones >> amount)),
            _ => {}
        }
    }
    let wanted = if op == Shl { ones >> amount } else { ty.truncate(ones << amount) };
    if op != Shl && KnownBits::of(build, first).possible(ty) & wanted == 0 {
        return Some(build.constant(ty, 0));
    }
    source_of_bits(build, first, wanted).map(|source| build.binary(op, source, second))
}
