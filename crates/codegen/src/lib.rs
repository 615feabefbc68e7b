//! The passes from IR to allocated machine code that every target shares.

mod allocation;
mod target;

pub use allocation::Allocation;
pub use target::{Context, Target};
