//! Does an operation by calling the compiler's run-time library or the C library.

use super::{Builder, boundary, widen};
use ir::Binary::*;
use ir::Conversion::*;
use ir::{Binary, Condition, FloatCondition, Op, Param, Signature, Type, Unary};
use mir::{Operand, Value};

pub(super) fn library(builder: &mut Builder, op: Op, ty: Type, args: &[Value]) -> Value {
    let (from, to) = (mode(builder.ty(args[0])), mode(ty));
    let suffix = match ty {
        Type::F32 => "f",
        Type::F64 => "",
        _ if ty == builder.rules.target.long_double() => "l",
        _ => "f128",
    };
    let name = match op {
        Op::FloatCompare(condition) => return compare_floats(builder, condition, args),
        Op::Convert(FloatResize) if ty.bits() > builder.ty(args[0]).bits() => format!("__extend{from}{to}2"),
        Op::Convert(FloatResize) => format!("__trunc{from}{to}2"),
        Op::Convert(FloatToSigned) => format!("__fix{from}{to}"),
        Op::Convert(FloatToUnsigned) => format!("__fixuns{from}{to}"),
        Op::Convert(SignedToFloat) => format!("__float{from}{to}"),
        Op::Convert(UnsignedToFloat) => format!("__floatun{from}{to}"),
        Op::Binary(binary) if let Some(name) = arithmetic(binary) => format!("__{name}{to}3"),
        _ if let Some(name) = mathematical(op) => format!("{name}{suffix}"),
        _ => return widen::refuse(builder, op, ty),
    };
    call_routine(builder, &name, Some(ty), args)[0]
}

/// Each routine gives an integer to compare with zero, and answers no for operands that are unordered.
fn compare_floats(builder: &mut Builder, condition: FloatCondition, args: &[Value]) -> Value {
    const LESS: FloatCondition = FloatCondition::LESS;
    const GREATER: FloatCondition = FloatCondition::GREATER;
    const EQUAL: FloatCondition = FloatCondition::EQUAL;
    let routines = [
        (EQUAL, "eq", Condition::Eq),
        (LESS, "lt", Condition::SLt),
        (LESS | EQUAL, "le", Condition::SLe),
        (GREATER, "gt", Condition::SGt),
        (GREATER | EQUAL, "ge", Condition::SGe),
        (FloatCondition::UNORDERED, "unord", Condition::Ne),
    ];
    for (answered, name, test) in routines {
        if condition == answered || condition == !answered {
            let name = format!("__{name}{}2", mode(builder.ty(args[0])));
            let order = call_routine(builder, &name, Some(Type::I32), args)[0];
            return builder.compare_with(if condition == answered { test } else { test.inverse() }, order, 0);
        }
    }
    condition.iter().fold(builder.constant(Type::I1, 0), |holds, outcome| {
        let this = compare_floats(builder, outcome, args);
        builder.binary(Or, holds, this)
    })
}

pub(super) fn call_routine(builder: &mut Builder, name: &str, result: Option<Type>, args: &[Value]) -> ir::Args {
    let params = args.iter().map(|&arg| Param::plain(builder.ty(arg))).collect();
    let signature =
        Signature { params, results: result.map(Param::plain).into_iter().collect(), ..Signature::default() };
    let callee = Operand::Routine(builder.function.routine(name));
    boundary::write_call(builder, callee, &signature, args, ir::Flags::empty())
}

/// The type's name in the routines of libgcc and compiler-rt.
fn mode(ty: Type) -> &'static str {
    match ty {
        Type::I64 => "di",
        Type::I128 => "ti",
        Type::F16 => "hf",
        Type::F32 => "sf",
        Type::F64 => "df",
        Type::F80 => "xf",
        Type::F128 => "tf",
        _ => "si",
    }
}

fn arithmetic(op: Binary) -> Option<&'static str> {
    Some(match op {
        FAdd => "add",
        FSub => "sub",
        FMul | Mul => "mul",
        FDiv | SDiv => "div",
        UDiv => "udiv",
        SRem => "mod",
        URem => "umod",
        _ => return None,
    })
}

fn mathematical(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::Unary(Unary::Sqrt) => "sqrt",
        Op::Unary(Unary::Floor) => "floor",
        Op::Unary(Unary::Ceil) => "ceil",
        Op::Unary(Unary::FTrunc) => "trunc",
        Op::Unary(Unary::Rint) => "rint",
        Op::Unary(Unary::Round) => "round",
        Op::Binary(FRem) => "fmod",
        _ => return None,
    })
}
