//! Candor's optimisation passes.
//!
//! [`PASSES`] lists them in order. A runner gives each function the [`Stage::Early`] ones, callees first and in the
//! batches that [`Program`] hands out. It then drops what is unused, and gives the rest the [`Stage::Late`] ones.

mod analysis;
mod build;
mod context;
mod inspect;
mod passes;
mod program;

pub use context::{Context, Costs, Level};
pub use passes::{PASSES, Pass, Stage};
pub use program::Program;
