//! Candor's IR: functions in SSA form over scalars and vectors, and the module around them.
//!
//! An instruction and its result share one [`Value`]. There are no pointer or aggregate types: an address is an
//! integer, and an aggregate is its fields.

mod anchor;
mod build;
pub mod debugify;
mod editable;
mod editor;
pub mod eval;
pub mod exceptions;
mod exposure;
mod features;
pub mod form;
mod function;
mod ghosts;
mod module;
mod native;
mod op;
mod signature;
pub mod text;
mod types;
pub mod verify;

pub use body::source;
pub use body::{Block, Edge, Loc, Slot, Symbol, Value};
pub use build::Build;
pub use editable::Editable;
pub use editor::{BackEdges, Callee, Cloned, Editor, LaggingLoop, Notes};
pub use exceptions::{Clause, Handlers, invoke_in};
pub use exposure::{bytes_touched, constant_offset, exposed_slots};
pub use features::Features;
pub use function::{Args, Code, Detail, Fence, Function, Inst, Lifetime, Relocation, SlotData};
pub use ghosts::Ghosts;
pub use module::*;
pub use native::{Effects, Instruction, InstructionSet, Intrinsic, Masking, Native, Results, Rounding};
pub use op::*;
pub use signature::*;
pub use types::{Bits, Scalar, Type};

/// Why an input is refused.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Error {
    /// The line of the input text, from 1, if the cause has one.
    pub line: Option<u32>,
    /// The file and line of the C source, if they are known.
    pub source: Option<(String, u32)>,
    pub message: String,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Error { line: None, source: None, message: message.into() }
    }

    pub fn at_line(line: u32, message: impl Into<String>) -> Self {
        Error { line: Some(line), ..Error::new(message) }
    }
}
