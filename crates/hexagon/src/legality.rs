//! Which operations Hexagon v67 has, on which types.

use crate::Hexagon;
use codegen::{Action, Legality, Query};
use ir::Binary::*;
use ir::Conversion::*;
use ir::Unary::*;
use ir::{Op, Type};

impl Legality for Hexagon {
    fn widest_integer(&self) -> Type {
        Type::I64
    }

    fn widest_access(&self) -> Type {
        Type::I64
    }

    fn needs_alignment(&self) -> bool {
        true
    }

    fn long_double(&self) -> Type {
        Type::F64
    }

    fn action(&self, Query { op, ty, argument, .. }: Query) -> Action {
        let is_half = ty == Type::F16 || argument == Type::F16;
        let is_narrow = |ty: Type| ty.is_int() && ty.bits() < 32;
        match op {
            Op::Select | Op::Convert(Truncate | ZeroExtend | SignExtend | Bitcast) => Action::Legal,
            Op::Atomic(..) | Op::Binary(CopySign) | Op::Unary(FNeg | FAbs) => Action::Expand,
            Op::Convert(FloatResize) if is_half => Action::Library,
            Op::Convert(_) if is_narrow(ty) || is_narrow(argument) => Action::Widen,
            _ if is_half => Action::Promote,
            Op::Binary(FMin | FMax) => Action::Expand,
            Op::Binary(FDiv | FRem) | Op::Unary(Sqrt | Floor | Ceil | FTrunc | Rint | Round) => Action::Library,
            // The low bits of these results depend on no higher bit.
            Op::Binary(Add | Sub | Mul | And | Or | Xor | Shl) => Action::Legal,
            Op::Unary(_) | Op::Binary(_) | Op::Overflows(_) if is_narrow(argument) => Action::Widen,
            Op::Binary(SDiv | UDiv | SRem | URem) => Action::Library,
            Op::Overflows(_) => Action::Expand,
            Op::Binary(SMulHigh | UMulHigh) | Op::FunnelLeft | Op::FunnelRight if ty != Type::I32 => Action::Expand,
            _ => Action::Legal,
        }
    }
}
