//! Which operations x86-64 has, on which types.

use crate::X64;
use codegen::{Action, Legality, Query, Vectors};
use ir::Binary::*;
use ir::Unary::*;
use ir::{Conversion, Features, Op, Type};

impl Legality for X64 {
    fn widest_integer(&self) -> Type {
        Type::I64
    }

    fn widest_access(&self) -> Type {
        Type::Packed(128)
    }

    fn vectors(&self) -> Option<&dyn Vectors> {
        Some(self)
    }

    fn wide_compare_exchange(&self, features: Features) -> Option<ir::Asm> {
        let asm = ir::Asm::on(Type::I64, "lock cmpxchg16b ($2)", "={ax} ={dx} r 0 1 {bx} {cx}", "memory");
        features.contains(Features::CX16).then_some(asm)
    }

    fn long_double(&self) -> Type {
        Type::F80
    }

    fn action(&self, Query { op, ty, argument, is_rotation, features }: Query) -> Action {
        let involves = |float| ty == float || argument == float;
        let is_narrow = argument.bits() < 32;
        match op {
            Op::Select | Op::Convert(Conversion::Bitcast) => Action::Legal,
            Op::Atomic(..) if ty.is_float() => Action::Expand,
            Op::Unary(FNeg | FAbs) | Op::Binary(CopySign) if ty == Type::F16 || ty == Type::F128 => Action::Expand,
            Op::Convert(Conversion::FloatResize) if involves(Type::F16) => Action::Library,
            _ if involves(Type::F16) => Action::Promote,
            Op::Binary(FMin | FMax) => Action::Expand,
            Op::Convert(_) if involves(Type::F128) && (is_narrow || ty.bits() < 32) => Action::Widen,
            _ if involves(Type::F128) => Action::Library,
            Op::Unary(Floor | Ceil | FTrunc | Rint) if ty != Type::F80 && features.contains(Features::SSE4_1) => {
                Action::Legal
            }
            Op::Unary(Floor | Ceil | FTrunc | Rint | Round) | Op::Binary(FRem) => Action::Library,
            Op::Unary(CountOnes) | Op::Binary(SMulHigh | UMulHigh) | Op::Overflows(_) if is_narrow => Action::Widen,
            Op::Unary(CountOnes) if features.contains(Features::POPCNT) => Action::Legal,
            Op::Unary(CountOnes | ReverseBits) => Action::Expand,
            Op::FunnelLeft | Op::FunnelRight if is_narrow && !is_rotation => Action::Expand,
            _ => Action::Legal,
        }
    }
}
