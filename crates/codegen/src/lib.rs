//! The passes from IR to allocated machine code that every target shares.

mod allocation;
mod late;
mod registers;
mod target;
mod translate;

pub use allocation::Allocation;
pub use late::{duplicate_tails, hoist_constants, lay_out_blocks, skip_jumps, tidy_moves};
pub use registers::{allocate, check_allocation, coalesce, eliminate_phis, two_address};
pub use target::{Context, Target};
pub use translate::translate;
