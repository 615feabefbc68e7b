//! The passes from IR to allocated machine code that every target shares.

mod target;

pub use target::{Context, Target};
