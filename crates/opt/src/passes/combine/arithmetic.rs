//! Sums, products and quotients.

use super::Operation;
use crate::analysis::known_bits::{KnownBits, all_ones, is_non_negative, sign_bit};
use crate::build::Builder;
use crate::inspect::Inspect;
use ir::Binary::*;
use ir::{Code, Conversion, Flags, Op, Overflow, Value};

const NSW: Flags = Flags::NO_SIGNED_WRAP;

fn negated(code: &Code, value: Value) -> Option<Value> {
    code.operands(value, Sub).filter(|&(zero, _)| code.unsigned(zero) == Some(0)).map(|(_, value)| value)
}

/// Whether the operands are too narrow for it, as when C widens a `char` or scales an `int` index.
pub fn never_overflows(code: &Code, op: Overflow, first: Value, second: Value) -> bool {
    let width = code.ty(first).bits();
    let signed_bits = |value| match (code[value].op, code.signed(value)) {
        (_, Some(number)) => 129 - (number ^ (number >> 127)).leading_zeros(),
        (Op::Convert(Conversion::SignExtend), _) => code.ty(code[value].args[0]).bits(),
        (Op::Convert(Conversion::ZeroExtend), _) => code.ty(code[value].args[0]).bits() + 1,
        _ => width,
    };
    let is_trivial_factor = |value| matches!(code.signed(value), Some(0 | 1));
    let most = |value| KnownBits::of(code, value).possible(code.ty(first));
    let fits = |result: Option<u128>| result.is_some_and(|result| result <= all_ones(code.ty(first)));
    match op {
        Overflow::SMul if is_trivial_factor(first) || is_trivial_factor(second) => true,
        Overflow::SMul => signed_bits(first) + signed_bits(second) <= width,
        Overflow::SAdd | Overflow::SSub => {
            signed_bits(first).max(signed_bits(second)) < width || code.signed(second) == Some(0)
        }
        Overflow::UAdd => fits(most(first).checked_add(most(second))),
        Overflow::UMul => fits(most(first).checked_mul(most(second))),
        Overflow::USub => most(second) <= KnownBits::of(code, first).ones,
    }
}

/// The terms of a sum of integers, or of an address and an offset.
fn terms(code: &Code, value: Value) -> Option<(Value, Value)> {
    matches!(code[value].op, Op::Binary(Add) | Op::Offset).then(|| (code[value].args[0], code[value].args[1]))
}

fn negate(build: &mut Builder, value: Value) -> Value {
    let zero = build.constant(build.ty(value), 0);
    build.binary(Sub, zero, value)
}

pub fn add(build: &mut Builder, Operation { ty, flags, first, second, .. }: Operation) -> Option<Value> {
    if let Some(outer) = build.unsigned(second) {
        if let Some((base, inner)) = build.with_constant(first, Add) {
            let sum = build.constant(ty, inner.wrapping_add(outer));
            let is_exact = ty.signed(inner).checked_add(ty.signed(outer)) == build.signed(sum);
            let flags = if is_exact { flags & build[first].flags & NSW } else { Flags::empty() };
            return Some(build.flagged(Add, flags, base, sum));
        }
        let (minuend, subtrahend) = build.operands(first, Sub)?;
        let sum = build.unsigned(minuend)?.wrapping_add(outer);
        let sum = build.constant(ty, sum);
        return Some(build.binary(Sub, sum, subtrahend));
    }
    [(first, second), (second, first)].into_iter().find_map(|(one, other)| match build.operands(one, Sub)? {
        (minuend, subtrahend) if subtrahend == other => Some(minuend),
        _ => negated(build, one).map(|subtrahend| build.binary(Sub, other, subtrahend)),
    })
}

pub fn subtract(build: &mut Builder, Operation { ty, flags, first, second, .. }: Operation) -> Option<Value> {
    if let Some(constant) = build.unsigned(second) {
        let flags = if constant == sign_bit(ty) { Flags::empty() } else { flags & NSW };
        let opposite = build.constant(ty, constant.wrapping_neg());
        return Some(build.flagged(Add, flags, first, opposite));
    }
    if let (Op::Address(symbol, high), Op::Address(other, low)) = (build[first].op, build[second].op) {
        return (symbol == other).then(|| build.constant(ty, high.wrapping_sub(low) as u128));
    }
    if let Some(addend) = negated(build, second) {
        return Some(build.binary(Add, first, addend));
    }
    match (terms(build, first), terms(build, second)) {
        _ if first == second => Some(build.constant(ty, 0)),
        (Some((base, rest)), _) if base == second => Some(rest),
        (Some((rest, base)), _) if base == second && build[first].op != Op::Offset => Some(rest),
        (_, Some((base, rest) | (rest, base))) if base == first => Some(negate(build, rest)),
        (Some((base, high)), Some((other, low))) if base == other => Some(build.binary(Sub, high, low)),
        _ => build.operands(second, Sub).filter(|&(minuend, _)| minuend == first).map(|(_, rest)| rest),
    }
}

pub fn multiply(build: &mut Builder, Operation { ty, flags, first, second, .. }: Operation) -> Option<Value> {
    let factor = build.unsigned(second)?;
    let inner = build.with_constant(first, Mul).or_else(|| {
        let (base, amount) = build.with_constant(first, Shl)?;
        (amount < ty.bits().into()).then(|| (base, 1 << amount))
    });
    match inner {
        _ if factor == 0 => Some(second),
        _ if factor.is_power_of_two() => {
            let flags = if factor == sign_bit(ty) { flags - NSW } else { flags };
            let amount = build.constant(ty, factor.ilog2().into());
            Some(build.flagged(Shl, flags, first, amount))
        }
        _ if factor == all_ones(ty) => Some(negate(build, first)),
        Some((base, inner)) => Some(build.immediate(Mul, base, inner.wrapping_mul(factor))),
        None => {
            let (dividend, divisor) = build.operands(first, SDiv)?;
            (divisor == second && build[first].flags.contains(Flags::EXACT)).then_some(dividend)
        }
    }
}

pub fn divide(build: &mut Builder, Operation { op, ty, flags, first, second }: Operation) -> Option<Value> {
    let log =
        build.unsigned(second).filter(|divisor| divisor.is_power_of_two()).map(|divisor| u128::from(divisor.ilog2()));
    let is_positive = build.signed(second).is_some_and(|divisor| divisor > 0);
    match (op, log) {
        (UDiv, Some(log)) => Some(build.immediate(LShr, first, log)),
        (URem, Some(log)) => Some(build.immediate(And, first, (1u128 << log) - 1)),
        (SRem, Some(0)) => Some(build.constant(ty, 0)),
        (SDiv, Some(log)) if is_positive && (log == 0 || flags.contains(Flags::EXACT)) => {
            let amount = build.constant(ty, log);
            Some(build.flagged(AShr, flags, first, amount))
        }
        (SDiv | SRem, _) if is_non_negative(build, second) && is_non_negative(build, first) => {
            Some(build.flagged(if op == SDiv { UDiv } else { URem }, flags, first, second))
        }
        _ => None,
    }
}
