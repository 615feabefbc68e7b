//! Does an operation in a wider type: for integers of odd widths, and for narrow types that a target cannot compute in.

use super::builder::{Shape, wider};
use super::{Builder, expand};
use ir::Binary::*;
use ir::Conversion::*;
use ir::{Args, Op, Overflow, Type, Unary};
use mir::Value;

pub(super) fn widen(builder: &mut Builder, op: Op, ty: Type, args: &[Value]) -> Value {
    let last = args[args.len() - 1];
    let result = match op {
        Op::Convert(conversion @ (Truncate | ZeroExtend | SignExtend)) => {
            return resize_odd(builder, last, ty, conversion == SignExtend);
        }
        Op::Convert(FloatToSigned | FloatToUnsigned) => builder.compute(op, wider(ty), args),
        Op::Convert(conversion) => {
            let wide = extended(builder, last, conversion == SignedToFloat);
            return builder.compute(op, ty, &[wide]);
        }
        Op::Compare(condition) => {
            let [a, b] = [args[0], last].map(|arg| extended(builder, arg, condition.is_signed()));
            return builder.compare(condition, a, b);
        }
        // At the top of the wider type, a value overflows just where it would in its own.
        Op::Overflows(kind) => {
            let b = match kind {
                Overflow::SMul | Overflow::UMul => extended(builder, last, kind == Overflow::SMul),
                _ => at_top(builder, last),
            };
            let a = at_top(builder, args[0]);
            return builder.compute(op, ty, &[a, b]);
        }
        Op::Select => {
            let [then, otherwise] = [args[1], last].map(|arg| loosely_extended(builder, arg));
            builder.select(args[0], then, otherwise)
        }
        Op::FunnelLeft | Op::FunnelRight => return expand::expand(builder, op, ty, args),
        Op::Unary(unary) => wide_unary(builder, unary, last),
        Op::Binary(binary) => {
            let (a, b) = match binary {
                Shl => (loosely_extended(builder, args[0]), extended(builder, last, false)),
                LShr | AShr => (extended(builder, args[0], binary == AShr), extended(builder, last, false)),
                UDiv | URem => (extended(builder, args[0], false), extended(builder, last, false)),
                SDiv | SRem => (extended(builder, args[0], true), extended(builder, last, true)),
                UMulHigh | SMulHigh => (at_top(builder, args[0]), extended(builder, last, binary == SMulHigh)),
                _ => (loosely_extended(builder, args[0]), loosely_extended(builder, last)),
            };
            builder.binary(binary, a, b)
        }
        _ => return refuse(builder, op, ty),
    };
    builder.resize(result, ty, false)
}

fn wide_unary(builder: &mut Builder, unary: Unary, value: Value) -> Value {
    let (bits, wide) = (builder.ty(value).bits(), wider(builder.ty(value)));
    let argument = match unary {
        Unary::CountOnes | Unary::LeadingZeros => extended(builder, value, false),
        Unary::TrailingZeros => {
            let loose = loosely_extended(builder, value);
            builder.with_constant(Or, loose, 1u128 << bits)
        }
        _ => loosely_extended(builder, value),
    };
    let result = builder.compute(Op::Unary(unary), wide, &[argument]);
    match unary {
        Unary::LeadingZeros => builder.with_constant(Sub, result, wide.bits() - bits),
        Unary::SwapBytes | Unary::ReverseBits => builder.with_constant(LShr, result, wide.bits() - bits),
        _ => result,
    }
}

/// An extension or a truncation, from or to an odd width.
fn resize_odd(builder: &mut Builder, value: Value, to: Type, signed: bool) -> Value {
    let from = builder.ty(value);
    let source = match builder.shape(from) {
        Shape::Widened(_) if to.bits() < from.bits() => loosely_extended(builder, value),
        Shape::Widened(wide) if signed => {
            let top = at_top(builder, value);
            builder.with_constant(AShr, top, wide.bits() - from.bits())
        }
        Shape::Widened(_) => {
            let loose = loosely_extended(builder, value);
            builder.with_constant(And, loose, from.truncate(u128::MAX))
        }
        _ => value,
    };
    let Shape::Widened(wide) = builder.shape(to) else { return builder.resize(source, to, signed) };
    let held = builder.resize(source, wide, signed);
    builder.made_of(to, &[held])
}

fn extended(builder: &mut Builder, value: Value, signed: bool) -> Value {
    builder.resize(value, wider(builder.ty(value)), signed)
}

/// In the wider type, with anything in the bits above.
fn loosely_extended(builder: &mut Builder, value: Value) -> Value {
    builder.parts.get(&value).map(|parts| parts[0]).unwrap_or_else(|| extended(builder, value, false))
}

fn at_top(builder: &mut Builder, value: Value) -> Value {
    let loose = loosely_extended(builder, value);
    builder.with_constant(Shl, loose, builder.ty(loose).bits() - builder.ty(value).bits())
}

/// `f32` has more than twice the precision of `f16`, so rounding twice gives the same result as rounding once.
pub(super) fn promote(builder: &mut Builder, op: Op, ty: Type, args: &[Value]) -> Value {
    let raise = |&arg| if builder.ty(arg) == Type::F16 { builder.convert(FloatResize, arg, Type::F32) } else { arg };
    let args: Args = args.iter().map(raise).collect();
    if ty != Type::F16 {
        return builder.compute(op, ty, &args);
    }
    let result = builder.compute(op, Type::F32, &args);
    builder.convert(FloatResize, result, ty)
}

/// Reports an operation that cannot be legalised, and gives a value to go on with.
pub(super) fn refuse(builder: &mut Builder, op: Op, ty: Type) -> Value {
    builder.unsupported(op, ty);
    builder.compute(Op::Undef, ty, &[])
}
