//! What a pass may know beyond the function that it edits.

use crate::Program;
use crate::inspect::Inspect;
use ir::{Arch, Attributes, Code, Contents, Features, Linkage, Op, Signature, SymbolKind, Type, Unit, Value};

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
    /// How many instructions, selects included, may run in place of a branch and one of its arms.
    pub branch: usize,
    /// An address can hold an index shifted left by up to this much.
    pub index_shift: u32,
    /// The length of the vectors that loops are turned into, or 0 for none.
    pub vector_bits: u32,
}

impl Costs {
    fn of(arch: Arch, features: Features) -> Costs {
        let usual = Costs {
            registers: 27,
            allows_unaligned: true,
            selects_floats: true,
            branch: 7,
            index_shift: 3,
            vector_bits: 128,
        };
        match arch {
            Arch::X64 => {
                let vector_bits = if features.contains(Features::AVX2) { 256 } else { 128 };
                Costs { registers: 14, selects_floats: false, vector_bits, ..usual }
            }
            Arch::Aarch64 => usual,
            // Arms that do any work are left to predication.
            Arch::Hexagon => Costs { allows_unaligned: false, branch: 1, vector_bits: 0, ..usual },
        }
    }
}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub unit: &'a Unit,
    pub program: &'a Program,
    pub costs: Costs,
    /// That of the function.
    pub level: Level,
    /// The module is at `-Og`, though the function may be library code.
    pub(crate) is_debug_build: bool,
}

impl<'a> Context<'a> {
    /// The context for the function with this signature, whose attributes may ask for another level.
    pub fn new(unit: &'a Unit, program: &'a Program, level: Level, signature: &Signature) -> Self {
        let is_debug_build = level == Level::Debug;
        let is_library = is_debug_build && signature.attributes.contains(Attributes::LIBRARY);
        let level = match if is_library { Level::Speed } else { level } {
            _ if signature.attributes.contains(Attributes::NO_OPTIMISE) => Level::None,
            Level::Speed if signature.attributes.contains(Attributes::OPTIMISE_SIZE) => Level::Size,
            level => level,
        };
        let mut costs = Costs::of(unit.arch, signature.features);
        costs.allows_unaligned &= !signature.attributes.contains(Attributes::STRICT_ALIGN);
        if signature.attributes.intersects(Attributes::STRICT_ALIGN | Attributes::NO_IMPLICIT_FLOAT) {
            costs.vector_bits = 0;
        }
        Context { unit, program, costs, level, is_debug_build }
    }

    pub fn pointer(&self) -> Type {
        self.unit.arch.pointer()
    }

    /// The instruction may go if nothing uses its result. A call that may stop in a debugger may not.
    pub(crate) fn is_removable(&self, code: &Code, inst: Value) -> bool {
        let is_in_library = |symbol| {
            !self.program.defines(symbol)
                && (self.level != Level::Debug || self.unit.symbols[symbol].name.starts_with("__"))
        };
        !code[inst].has_effect() && (code[inst].op != Op::Call || code.callee(inst).is_some_and(is_in_library))
    }

    /// The value is the address of something, and so is not null.
    pub(crate) fn is_object(&self, code: &Code, value: Value) -> bool {
        match code[value].op {
            Op::Slot(_) => true,
            Op::Address(symbol, offset) => offset >= 0 && self.unit.symbols[symbol].linkage != Linkage::Weak,
            _ => false,
        }
    }

    /// For an address in constant data: the contents, the offset, and how many bytes there are from there on.
    pub(crate) fn constant_data(&self, code: &Code, address: Value) -> Option<(&'a Contents, u64, u64)> {
        let Op::Address(symbol, offset) = code[address].op else { return None };
        let (data, offset) = (&self.unit.symbols[symbol], u64::try_from(offset).ok()?);
        // A variable that the program never sets may be there to be set in a debugger.
        let is_fixed = !self.is_debug_build && self.program.is_never_written(symbol);
        match &data.kind {
            SymbolKind::Data { size, is_constant, contents: Some(contents) }
                if data.is_final() && (*is_constant || is_fixed) =>
            {
                Some((contents, offset, size.checked_sub(offset)?))
            }
            _ => None,
        }
    }
}
