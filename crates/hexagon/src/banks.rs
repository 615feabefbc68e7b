//! Integers and floating-point numbers share the general registers.

use crate::Hexagon;
use crate::registers::GENERAL_BANK;
use codegen::{Alternative, Banks};
use ir::{Op, Type};
use mir::Bank;
use smallvec::SmallVec;

impl Banks for Hexagon {
    fn default_bank(&self, _: Type) -> Bank {
        GENERAL_BANK
    }

    fn copy_cost(&self) -> f32 {
        1.0
    }

    fn alternatives(&self, _: Op, _: Type, _: Type) -> SmallVec<[Alternative; 2]> {
        SmallVec::new()
    }
}
