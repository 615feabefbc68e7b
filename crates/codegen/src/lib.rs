//! The passes from IR to allocated machine code that every target shares.

mod allocation;
mod registers;
mod target;
mod translate;

pub use allocation::Allocation;
pub use registers::{allocate, check_allocation, coalesce, eliminate_phis, two_address};
pub use target::{Context, Target};
pub use translate::translate;
