//! A function as bytes: what a target's encoder gives, and the object writer takes.

use crate::{InstId, Symbol};
use cranelift_entity::SecondaryMap;
use std::ops::Range;

/// All offsets are from the start of the function's code.
#[derive(Clone, Default, Debug)]
pub struct Encoded {
    pub code: Vec<u8>,
    pub align: u32,
    pub relocations: Vec<Relocation>,
    /// Each instruction's bytes. Padding before a block belongs to none.
    pub extents: SecondaryMap<InstId, Range<u32>>,
    /// Where the blocks whose address is taken start.
    pub labels: Vec<(Symbol, u32)>,
    /// Each step takes effect at its offset. They are in order.
    pub unwind: Vec<(u32, Unwind)>,
    /// The listing has those steps as `.cfi` directives, and the assembler writes the function's unwind table.
    pub is_unwound_by_listing: bool,
    /// In order. There are none unless the function has an invoke, and then they cover all its calls.
    pub call_sites: Vec<CallSite>,
    /// See [`Frame::caught_types`](crate::Frame::caught_types).
    pub caught_types: Vec<Symbol>,
    /// How the return address is signed, if it is: a part of [`ir::Attributes::SIGNING`].
    pub signing: ir::Attributes,
    /// Jump tables and constants, for a read-only section.
    pub pool: Vec<u8>,
    pub pool_align: u32,
    pub pool_relocations: Vec<Relocation>,
    /// If assembly was asked for: the text of each instruction, by its offset. It assembles to the same length.
    pub listing: Vec<(u32, String)>,
}

/// Consecutive calls that treat an exception alike.
#[derive(Clone, PartialEq, Debug)]
pub struct CallSite {
    pub calls: Range<u32>,
    /// Where the unwinder enters the function, and for which exceptions.
    pub landing: Option<(u32, ir::Handlers)>,
}

#[derive(Clone, PartialEq, Debug)]
pub struct Relocation {
    pub offset: u32,
    /// The ELF relocation type.
    pub kind: u32,
    pub target: Referent,
    pub addend: i64,
}

#[derive(Clone, PartialEq, Debug)]
pub enum Referent {
    Symbol(Symbol),
    /// A name from the run-time library. The module may happen to declare or define it too.
    Routine(String),
    /// The start of this function's code. A listing calls it `.Lcode` and the number of the function's symbol.
    Code,
    /// The start of this function's pool. A listing calls it `.Lpool` and the number of the function's symbol.
    Pool,
}

/// Registers are DWARF's numbers.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Unwind {
    /// The canonical frame address is this register plus this offset.
    Frame(u16, i64),
    /// The caller's register is saved at this offset from the canonical frame address.
    Saved(u16, i64),
    Restored(u16),
    /// The return address gains a signature, or loses it.
    ToggleSigned,
}
