//! The passes from IR to allocated machine code that every target shares.

mod allocation;
pub mod assembly;
mod banks;
pub mod encode;
pub mod frame;
mod late;
mod legalise;
mod peephole;
mod registers;
pub mod schedule;
pub mod select;
mod target;

pub use allocation::Allocation;
pub use banks::{Alternative, BankMode, Banks, Operands, select_banks};
pub use encode::encode;
pub use frame::lay_out_frame;
pub use late::{duplicate_tails, hoist_constants, lay_out_blocks, skip_jumps, tidy_moves};
pub use legalise::{Action, Legality, Packer, Query, Shuffle, Vectors, legalise};
pub use peephole::{Peephole, finish, peephole};
pub use registers::{allocate, coalesce, eliminate_phis, two_address};
pub use schedule::{bundle, predicate, schedule};
pub use select::select;
pub use target::{Context, Target};
