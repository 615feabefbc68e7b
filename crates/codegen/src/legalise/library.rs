//! Does an operation by calling the compiler's run-time library or the C library.

use super::Legaliser;
use ir::Binary::*;
use ir::Conversion::*;
use ir::{Binary, Condition, FloatCondition, Op, Param, Signature, Type, Unary};
use mir::{Operand, Value};

impl Legaliser<'_> {
    pub(super) fn library(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let (from, to) = (mode(self.ty(args[0])), mode(ty));
        let suffix = match ty {
            Type::F32 => "f",
            Type::F64 => "",
            _ if ty == self.rules.target.long_double() => "l",
            _ => "f128",
        };
        let name = match op {
            Op::FloatCompare(condition) => return self.compare_floats(condition, args),
            Op::Convert(FloatResize) if ty.bits() > self.ty(args[0]).bits() => format!("__extend{from}{to}2"),
            Op::Convert(FloatResize) => format!("__trunc{from}{to}2"),
            Op::Convert(FloatToSigned) => format!("__fix{from}{to}"),
            Op::Convert(FloatToUnsigned) => format!("__fixuns{from}{to}"),
            Op::Convert(SignedToFloat) => format!("__float{from}{to}"),
            Op::Convert(UnsignedToFloat) => format!("__floatun{from}{to}"),
            Op::Binary(binary) if let Some(name) = arithmetic(binary) => format!("__{name}{to}3"),
            _ if let Some(name) = mathematical(op) => format!("{name}{suffix}"),
            _ => return self.refuse(op, ty),
        };
        self.call_routine(&name, Some(ty), args)[0]
    }

    /// Each routine gives an integer to compare with zero, and answers no for operands that are unordered.
    fn compare_floats(&mut self, condition: FloatCondition, args: &[Value]) -> Value {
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
                let name = format!("__{name}{}2", mode(self.ty(args[0])));
                let order = self.call_routine(&name, Some(Type::I32), args)[0];
                return self.compare_with(if condition == answered { test } else { test.inverse() }, order, 0);
            }
        }
        condition.iter().fold(self.constant(Type::I1, 0), |holds, outcome| {
            let this = self.compare_floats(outcome, args);
            self.binary(Or, holds, this)
        })
    }

    pub(super) fn call_routine(&mut self, name: &str, result: Option<Type>, args: &[Value]) -> ir::Args {
        let params = args.iter().map(|&arg| Param::plain(self.ty(arg))).collect();
        let signature =
            Signature { params, results: result.map(Param::plain).into_iter().collect(), ..Signature::default() };
        let callee = Operand::Routine(self.function.routine(name));
        self.write_call(callee, &signature, args, ir::Flags::empty())
    }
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
