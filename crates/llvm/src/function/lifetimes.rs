//! What is made of `llvm.lifetime` markers, which never become part of the code.

use super::{Gap, cleanups};
use ir::{Block, Function, Slot};

#[derive(Clone, Copy)]
pub struct Marker {
    pub block: Block,
    /// `None` if the address is not plainly that of one slot.
    pub slot: Option<Slot>,
    pub is_start: bool,
}

/// Call this when the function has its records but no stops. The markers of each block are together, and in order.
/// `gaps` are kept pointing at the same places.
pub fn apply<'g>(function: &mut Function, markers: &[Marker], gaps: impl Iterator<Item = &'g mut Gap>) {
    if !markers.is_empty() {
        cleanups::remove(function, markers, gaps);
    }
}
