//! What Candor's two forms of code have in common: blocks, the order of instructions, and the debug records that lie
//! between them.
//!
//! A [`Body`] is [`Code`] plus [`Records`]. They are separate types so that whoever holds only the code cannot
//! depend on the records.

mod cfg;
mod code;
mod derived;
mod dominators;
mod edit;
mod entities;
mod frequency;
mod loops;
mod records;
pub mod source;

pub use cfg::{Cfg, Likelihood};
pub use code::{Code, Instruction};
pub use dominators::Dominators;
pub use frequency::Frequencies;
pub use loops::{Loop, Loops};
pub use records::{Home, Piece, PieceData, Record, RecordList, Records, Site, Stop};
pub use source::{Loc, Position};

entities! {
    Block "b";
    /// One way from a block to another. Two blocks may be joined by several.
    Edge "e";
    /// A value of the program. It keeps its number from the IR down to the encoded machine code.
    Value "v";
    /// A part of the stack frame.
    Slot "s";
    /// A name in the object file.
    Symbol "sym";
}

impl Value {
    const FIRST_GHOST: u32 = 1 << 30;

    /// The `index`th value that exists only for records. These take no numbers from the code.
    pub fn ghost(index: u32) -> Value {
        Value::from_u32(Self::FIRST_GHOST + index)
    }

    pub fn ghost_index(self) -> Option<u32> {
        self.as_u32().checked_sub(Self::FIRST_GHOST)
    }
}

/// A function's code, and the records between its instructions. Its edits never reorder or lose a record that can
/// still run.
#[derive(Clone)]
pub struct Body<I: Instruction> {
    pub code: Code<I>,
    pub records: Records<I::Id>,
}

impl<I: Instruction> Default for Body<I> {
    fn default() -> Self {
        Body { code: Code::default(), records: Records::default() }
    }
}
