//! What a pass may know beyond the function that it edits.

use crate::Program;
use ir::{Arch, Attributes, Signature, Type, Unit};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Level {
    /// `-O0`
    None,
    /// `-Og`
    Debug,
    /// `-O2`
    Speed,
    /// `-Os`
    Size,
}

/// What passes need to know of a machine in order to choose between two forms of the same code.
#[derive(Clone, Copy)]
pub struct Costs {
    /// How many values fit in integer registers.
    pub registers: usize,
    /// A load or a store may be at any address.
    pub allows_unaligned: bool,
    /// Choosing between two floating-point values is cheaper than a branch.
    pub selects_floats: bool,
    /// An address can hold an index shifted left by up to this much.
    pub index_shift: u32,
}

impl Costs {
    fn of(arch: Arch) -> Costs {
        match arch {
            Arch::X64 => Costs { registers: 14, allows_unaligned: true, selects_floats: false, index_shift: 3 },
            Arch::Aarch64 => Costs { registers: 27, allows_unaligned: true, selects_floats: true, index_shift: 3 },
            Arch::Hexagon => Costs { registers: 27, allows_unaligned: false, selects_floats: true, index_shift: 3 },
        }
    }
}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub unit: &'a Unit,
    pub program: &'a Program,
    pub costs: Costs,
    pub level: Level,
}

impl<'a> Context<'a> {
    /// The context for the function with this signature, whose attributes may ask for another level.
    pub fn new(unit: &'a Unit, program: &'a Program, level: Level, signature: &Signature) -> Self {
        let level = match level {
            _ if signature.attributes.contains(Attributes::NO_OPTIMISE) => Level::None,
            Level::Speed if signature.attributes.contains(Attributes::OPTIMISE_SIZE) => Level::Size,
            level => level,
        };
        Context { unit, program, costs: Costs::of(unit.arch), level }
    }

    pub fn pointer(&self) -> Type {
        self.unit.arch.pointer()
    }
}
