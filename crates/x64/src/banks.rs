//! Integers live in the general registers, and floating-point numbers and vectors in the vector registers.

use crate::X64;
use crate::registers::{GENERAL_BANK, MASK_BANK, VECTOR_BANK};
use codegen::{Alternative, Banks};
use ir::{Op, Type};
use mir::Bank;
use smallvec::SmallVec;

impl Banks for X64 {
    fn default_bank(&self, ty: Type) -> Bank {
        match ty {
            Type::Mask(_) => MASK_BANK,
            _ if ty.is_int() => GENERAL_BANK,
            _ => VECTOR_BANK,
        }
    }

    fn copy_cost(&self) -> f32 {
        3.0
    }

    fn alternatives(&self, op: Op, ty: Type, argument: Type) -> SmallVec<[Alternative; 2]> {
        Alternative::for_moves(self, op, ty, argument)
    }
}
