//! What legalisation asks of a target.
//!
//! Every target has `i1`, the integers from `i8` up to its widest, and the floating-point types, even those that it
//! can only move. Vectors it leaves to [`Vectors`]. An `i1` only ever meets comparisons, logic, selects, branches and conversions to
//! and from other integers.

use super::Vectors;
use ir::{Features, Op, Type};

/// What to do with an operation on types that the target has.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Action {
    /// The selector takes it.
    Legal,
    /// Do it on wider integers, of 32 bits at least.
    Widen,
    /// Do it in `f32`.
    Promote,
    /// Build it from simpler operations.
    Expand,
    /// Call the run-time library.
    Library,
}

#[derive(Clone, Copy, Debug)]
pub struct Query {
    pub op: Op,
    /// Of the result.
    pub ty: Type,
    /// Of the last argument: what is stored, compared or converted.
    pub argument: Type,
    /// The first two arguments are one value, which makes a funnel shift a rotation.
    pub is_rotation: bool,
    /// Those of the function.
    pub features: Features,
}

pub trait Legality {
    /// Wider integers are split.
    fn widest_integer(&self) -> Type;

    /// The widest type that one instruction loads or stores.
    fn widest_access(&self) -> Type;

    /// Whether an access must be aligned to its size.
    fn needs_alignment(&self) -> bool {
        false
    }

    /// Whether a jump through a table may land on an instruction that is not marked as a branch target.
    fn has_unchecked_jumps(&self) -> bool {
        true
    }

    fn vectors(&self) -> Option<&dyn Vectors> {
        None
    }

    /// Assembly that compares and exchanges 16 bytes. It gives the two words that it finds, and takes the address, the
    /// expected words and the new ones.
    fn wide_compare_exchange(&self, _: Features) -> Option<ir::Asm> {
        None
    }

    fn long_double(&self) -> Type;

    fn action(&self, query: Query) -> Action;
}
