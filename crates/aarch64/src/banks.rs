//! Integers live in the general registers, and floating-point numbers in their own.

use crate::Aarch64;
use crate::registers::{FLOAT_BANK, GENERAL_BANK};
use codegen::{Alternative, Banks, Operands};
use ir::Conversion::*;
use ir::{Op, Type};
use mir::Bank;
use smallvec::{SmallVec, smallvec};

impl Banks for Aarch64 {
    fn default_bank(&self, ty: Type) -> Bank {
        if ty.is_int() { GENERAL_BANK } else { FLOAT_BANK }
    }

    fn copy_cost(&self) -> f32 {
        4.0
    }

    fn alternatives(&self, op: Op, ty: Type, argument: Type) -> SmallVec<[Alternative; 2]> {
        // Between types of one size, a conversion has a form that stays in the floating-point registers.
        let stays = |integer| Alternative { operands: Operands::One(integer), bank: FLOAT_BANK, cost: -1.0 };
        match op {
            Op::Convert(FloatToSigned | FloatToUnsigned) if ty.bits() == argument.bits() => smallvec![stays(0)],
            Op::Convert(SignedToFloat | UnsignedToFloat) if ty.bits() == argument.bits() => smallvec![stays(1)],
            _ => Alternative::for_moves(self, op, ty, argument),
        }
    }
}
