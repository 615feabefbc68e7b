//! A target's registers and opcodes as plain tables: what is needed to print, check and describe its code.

use crate::{RegisterSet, Slot, Value};
use ir::Arch;

/// An index into [`Machine::registers`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Register(pub u8);

/// An index into [`Machine::banks`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Bank(pub u8);

/// An index into [`Machine::classes`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Class(pub u8);

/// An index into [`Machine::opcodes`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Opcode(pub u16);

/// Where a value is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Place {
    /// A register yet to be allocated. In SSA form each value has its own, and shares its number.
    Virtual(Value),
    Register(Register),
    /// The start of a slot that holds nothing else, and that no address leads to.
    Stack(Slot),
}

pub struct RegisterInfo {
    pub name: &'static str,
    /// For a pair, that of its low half. The high half has the next.
    pub dwarf: u16,
    pub units: RegisterSet,
    pub bank: Bank,
}

pub struct ClassInfo {
    pub name: &'static str,
    pub bank: Bank,
    /// The registers that may be allocated, best first.
    pub registers: &'static [Register],
}

/// The registers of a class, from a function that gives one by its number.
#[macro_export]
macro_rules! registers {
    ($file:ident: $($number:literal)*) => {
        &[$($file($number)),*]
    };
}

pub struct Machine {
    pub arch: Arch,
    pub registers: &'static [RegisterInfo],
    pub banks: &'static [&'static str],
    pub classes: &'static [ClassInfo],
    pub opcodes: &'static [&'static str],
    pub callee_saved: RegisterSet,
    pub stack_pointer: Register,
    pub frame_pointer: Register,
}

impl Machine {
    #[inline]
    pub fn register(&self, register: Register) -> &RegisterInfo {
        &self.registers[usize::from(register.0)]
    }

    /// None for a place that is no register.
    #[inline]
    pub fn units(&self, place: Place) -> RegisterSet {
        if let Place::Register(register) = place { self.register(register).units } else { RegisterSet::EMPTY }
    }

    #[inline]
    pub fn class(&self, class: Class) -> &ClassInfo {
        &self.classes[usize::from(class.0)]
    }

    pub fn is_callee_saved(&self, register: Register) -> bool {
        self.callee_saved.contains(self.register(register).units)
    }
}
