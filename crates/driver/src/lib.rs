//! What Candor's commands need from the system: clang, files, memory and make's jobserver.

mod clang;
pub mod files;
pub mod hexagon;
mod jobs;
pub mod memory;
pub mod signals;

pub use clang::Clang;
pub use jobs::{Jobs, Share};

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

/// Call this first in a command.
pub fn prepare() {
    signals::survive_size_limit();
    // The runner reports a panic in a pass, with the function and the pass. `RUST_BACKTRACE` brings Rust's message back.
    if std::env::var_os("RUST_BACKTRACE").is_none_or(|value| value == "0") {
        std::panic::set_hook(Box::new(|panic| {
            panic.location().into_iter().for_each(|place| say!("note: Candor has a fault at {place}"));
        }));
    }
}

/// `eprintln!` that does not panic if standard error is closed or full, and writes once, so that the lines of
/// parallel jobs do not mix.
#[macro_export]
macro_rules! say {
    ($($argument:tt)*) => {
        $crate::say_bytes(format!("{}\n", format_args!($($argument)*)).as_bytes())
    };
}

/// Writes to standard error. There is nowhere to report that this failed.
pub fn say_bytes(bytes: &[u8]) {
    _ = std::io::stderr().write_all(bytes);
}

/// Replaces this process with a program of binutils, which gets the same arguments.
pub fn become_tool(name: &str) -> ExitCode {
    let error = Command::new(name).args(std::env::args_os().skip(1)).exec();
    say!("error: cannot run {name}, which is part of binutils: {error}");
    ExitCode::FAILURE
}
