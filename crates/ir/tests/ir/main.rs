//! The meaning of operations, the text form and the verifier.

mod eval;
mod text;
mod verify;
