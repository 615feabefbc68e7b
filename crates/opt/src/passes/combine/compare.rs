//! Comparisons of integers.

use super::arithmetic::never_overflows;
use crate::Context;
use crate::analysis::known_bits::all_ones;
use crate::analysis::range::Range;
use crate::build::Builder;
use crate::inspect::Inspect;
use ir::Binary::{self, *};
use ir::Condition::{self, *};
use ir::Conversion::{SignExtend, ZeroExtend};
use ir::{Code, Flags, Op, Overflow, Type, Value};

fn as_unsigned(condition: Condition) -> Condition {
    match condition {
        SLt => ULt,
        SLe => ULe,
        SGt => UGt,
        SGe => UGe,
        other => other,
    }
}

pub fn compare(
    build: &mut Builder,
    context: &Context,
    condition: Condition,
    first: Value,
    second: Value,
) -> Option<Value> {
    let ty = build.ty(first);
    let outcome = match (build[first].op, build[second].op) {
        _ if first == second => ir::eval::compare(condition, ty, 0, 0),
        (Op::Const(_), _) => return Some(build.compare(condition.swapped(), second, first)),
        (_, Op::Const(bits)) if bits.get() == 0 && matches!(condition, Eq | Ne) && context.is_object(build, first) => {
            condition == Ne
        }
        (_, Op::Const(bits)) => return with_constant(build, condition, first, bits.get()),
        (Op::Address(symbol, left), Op::Address(other, right)) if symbol == other && matches!(condition, Eq | Ne) => {
            (left == right) == (condition == Eq)
        }
        // This is how Rust asks whether an unsigned sum has overflowed.
        (Op::Binary(Add), _) if matches!(condition, ULt | UGe) && build[first].args.contains(&second) => {
            let other = build[first].args[usize::from(build[first].args[0] == second)];
            match build.unsigned(other) {
                _ if never_overflows(build, Overflow::UAdd, second, other) => condition == UGe,
                Some(addend) => {
                    let condition = if condition == ULt { UGt } else { ULe };
                    return Some(build.compare_with(condition, second, all_ones(ty) - addend));
                }
                None => return None,
            }
        }
        (Op::Convert(extension @ (ZeroExtend | SignExtend)), other) if other == Op::Convert(extension) => {
            let (left, right) = (build[first].args[0], build[second].args[0]);
            let condition = if extension == ZeroExtend { as_unsigned(condition) } else { condition };
            let pays = build.ty(left) == build.ty(right) && build.is_lone(first) && build.is_lone(second);
            return pays.then(|| build.compare(condition, left, right));
        }
        _ => return None,
    };
    Some(build.constant(Type::I1, outcome.into()))
}

fn with_constant(build: &mut Builder, condition: Condition, value: Value, constant: u128) -> Option<Value> {
    let (ty, range) = (build.ty(value), Range::of(build, value));
    if let Some(outcome) = range.decides(condition, constant) {
        return Some(build.constant(Type::I1, outcome.into()));
    }
    let holds = |bits: u128| ir::eval::compare(condition, ty, bits, constant);
    if let Some((test, if_true, if_false)) = two_valued(build, value) {
        return Some(match (holds(if_true), holds(if_false)) {
            (true, false) => test,
            (false, true) => build.immediate(Xor, test, 1u8),
            (both, _) => build.constant(Type::I1, both.into()),
        });
    }
    match (condition, constant) {
        (UGt, 0) | (UGe, 1) => return Some(build.compare_with(Ne, value, 0)),
        (ULe, 0) | (ULt, 1) => return Some(build.compare_with(Eq, value, 0)),
        _ => {}
    }
    let Op::Binary(op) = build[value].op else { return narrow(build, condition, value, constant) };
    let (first, second, flags) = (build[value].args[0], build[value].args[1], build[value].flags);
    let is_equality = matches!(condition, Eq | Ne);
    let keeps_order = is_equality || (condition.is_signed() && flags.contains(Flags::NO_SIGNED_WRAP));
    match (op, build.unsigned(second)) {
        (And, Some(mask)) if is_equality && mask == constant && mask.is_power_of_two() => {
            Some(build.compare_with(condition.inverse(), value, 0))
        }
        _ if !build.is_lone(value) => None,
        (Add, Some(addend)) if keeps_order => {
            let difference = ty.truncate(constant.wrapping_sub(addend));
            let is_exact = ty.signed(constant).checked_sub(ty.signed(addend)) == Some(ty.signed(difference));
            (is_equality || is_exact).then(|| build.compare_with(condition, first, difference))
        }
        (SRem, Some(divisor)) if is_equality && constant == 0 && divisor.is_power_of_two() => {
            let low = build.immediate(And, first, divisor - 1);
            Some(build.compare_with(condition, low, 0))
        }
        (Xor, Some(mask)) if is_equality => Some(build.compare_with(condition, first, mask ^ constant)),
        (Sub | Xor, None) if keeps_order && constant == 0 => Some(build.compare(condition, first, second)),
        (AShr, Some(amount)) if flags.contains(Flags::EXACT) && amount < ty.bits().into() => {
            let scaled = ty.truncate(constant << amount);
            (ty.signed(scaled) >> amount == ty.signed(constant)).then(|| build.compare_with(condition, first, scaled))
        }
        _ => None,
    }
}

/// A test, and the constants that the value is when it is true and when it is false.
fn two_valued(code: &Code, value: Value) -> Option<(Value, u128, u128)> {
    let inst = &code[value];
    match inst.op {
        _ if inst.ty == Type::I1 => Some((value, 1, 0)),
        Op::Select => Some((inst.args[0], code.unsigned(inst.args[1])?, code.unsigned(inst.args[2])?)),
        Op::Convert(ZeroExtend) if code.ty(inst.args[0]) == Type::I1 => Some((inst.args[0], 1, 0)),
        Op::Convert(SignExtend) if code.ty(inst.args[0]) == Type::I1 => Some((inst.args[0], all_ones(inst.ty), 0)),
        _ => None,
    }
}

/// Compares a value before it is extended.
fn narrow(build: &mut Builder, condition: Condition, value: Value, constant: u128) -> Option<Value> {
    let Op::Convert(extension @ (ZeroExtend | SignExtend)) = build[value].op else { return None };
    let (source, wide) = (build[value].args[0], build.ty(value));
    let ty = build.ty(source);
    let (condition, fits) = match extension {
        ZeroExtend => (as_unsigned(condition), constant <= all_ones(ty)),
        _ => (condition, ty.signed(constant) == wide.signed(constant)),
    };
    (fits && build.is_lone(value)).then(|| build.compare_with(condition, source, constant))
}

/// Makes one test of two that confine the same value.
pub fn merge(build: &mut Builder, op: Binary, first: Value, second: Value) -> Option<Value> {
    let ((value, left), (other, right)) = (Range::tested_by(build, first)?, Range::tested_by(build, second)?);
    let range = match op {
        And if value == other => left.intersection(right)?,
        Or if value == other => left.union(right)?,
        _ => return None,
    };
    Some(build.is_within(value, range))
}
