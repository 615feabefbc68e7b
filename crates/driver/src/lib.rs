//! What Candor's commands need from the system: clang, files and make's jobserver.

mod clang;
pub mod files;
pub mod hexagon;
mod jobs;

pub use clang::Clang;
pub use jobs::{Jobs, Share};

/// Keeps a panic in a pass from printing twice: the runner reports it, with the function and the pass.
/// `RUST_BACKTRACE` brings the usual message back.
pub fn quieten_panics() {
    if std::env::var_os("RUST_BACKTRACE").is_none_or(|value| value == "0") {
        std::panic::set_hook(Box::new(|panic| {
            panic.location().into_iter().for_each(|place| eprintln!("note: Candor has a fault at {place}"));
        }));
    }
}
