//! Which operations Armv8.0-A has, on which types.

use crate::Aarch64;
use codegen::{Action, Legality, Query, Vectors};
use ir::Binary::*;
use ir::Conversion::*;
use ir::Unary::*;
use ir::{Op, Overflow, Type, Update};

impl Legality for Aarch64 {
    fn widest_integer(&self) -> Type {
        Type::I64
    }

    fn widest_access(&self) -> Type {
        Type::Packed(128)
    }

    fn has_unchecked_jumps(&self) -> bool {
        false
    }

    fn vectors(&self) -> Option<&dyn Vectors> {
        Some(self)
    }

    /// Only a store that succeeds shows that the two words were read together, so a mismatch stores them back.
    fn wide_compare_exchange(&self, _: ir::Features) -> Option<ir::Asm> {
        let text = "ldaxp $0, $1, [$2]; cmp $0, $3; ccmp $1, $4, #0, eq; csel x16, $5, $0, eq; csel x17, $6, $1, eq; \
                    stlxp w15, x16, x17, [$2]; cbnz w15, .-24";
        Some(ir::Asm::on(Type::I64, text, "=&r =&r r r r r r", "memory x15"))
    }

    fn long_double(&self) -> Type {
        Type::F128
    }

    fn action(&self, Query { op, ty, argument, is_rotation, .. }: Query) -> Action {
        let involves = |float| ty == float || argument == float;
        let is_narrow = |ty: Type| ty.is_int() && ty.bits() < 32;
        match op {
            Op::Select | Op::Convert(Truncate | ZeroExtend | SignExtend | Bitcast) => Action::Legal,
            Op::Atomic(Update::Exchange | Update::Add | Update::Sub | Update::And | Update::Or | Update::Xor, _)
                if ty.is_int() =>
            {
                Action::Legal
            }
            Op::Atomic(..) | Op::Binary(CopySign) => Action::Expand,
            Op::Unary(FNeg | FAbs) if ty == Type::F16 || ty == Type::F128 => Action::Expand,
            Op::Convert(FloatResize) if !involves(Type::F128) => Action::Legal,
            Op::Convert(FloatResize) => Action::Library,
            Op::Convert(_) if is_narrow(ty) || is_narrow(argument) => Action::Widen,
            _ if involves(Type::F16) => Action::Promote,
            Op::Binary(FMin | FMax) if ty == Type::F128 => Action::Expand,
            _ if involves(Type::F128) => Action::Library,
            Op::Binary(FRem) => Action::Library,
            // The low bits of these results depend on no higher bit.
            Op::Binary(Add | Sub | Mul | And | Or | Xor | Shl) => Action::Legal,
            Op::Unary(_) | Op::Binary(_) | Op::Overflows(_) if is_narrow(argument) => Action::Widen,
            Op::Unary(CountOnes | TrailingZeros) | Op::Binary(SRem | URem) => Action::Expand,
            Op::Binary(SMulHigh | UMulHigh) if ty == Type::I32 => Action::Expand,
            Op::Overflows(Overflow::SMul | Overflow::UMul) => Action::Expand,
            Op::FunnelLeft | Op::FunnelRight if is_narrow(ty) || !is_rotation => Action::Expand,
            _ => Action::Legal,
        }
    }
}
