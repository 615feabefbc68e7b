//! Machine IR: one form from the generic operations that translation makes down to allocated target instructions.
//!
//! A register operand says both *which value* it is and *where* that value is. Passes change the place and never the
//! value, so the allocator can be checked and variables can be found in the final code.

pub mod bundle;
mod conditions;
mod editor;
mod encoded;
pub mod exceptions;
pub mod flow;
mod form;
mod function;
mod inst;
mod machine;
mod register_set;
pub mod text;
mod translate;
mod verify;

pub use body::{Block, Edge, Loc, Slot, Symbol, Value};
pub use conditions::ConditionCode;
pub use editor::{Arm, Editor};
pub use encoded::*;
pub use function::*;
pub use inst::*;
pub use machine::*;
pub use register_set::RegisterSet;
pub use translate::translate;
pub use verify::{check_allocation, verify};
