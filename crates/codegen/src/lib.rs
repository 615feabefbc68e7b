//! The passes from IR to allocated machine code that every target shares.

mod allocation;
mod target;
mod translate;

pub use allocation::Allocation;
pub use target::{Context, Target};
pub use translate::translate;
