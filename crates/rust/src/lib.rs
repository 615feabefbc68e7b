//! Puts Candor in the place of LLVM under cargo and rustc, with nothing but their stable flags.
//!
//!     cargo candor ▶ cargo ▶ wrapper ▶ rustc ─ IR ─▶ regroup ▶ Candor ▶ objects, in the archive or for the linker
//!
//! rustc is told that the linker will optimise, so it writes bitcode where the objects belong, and LLVM makes no code.
//! It is also asked for the same IR as text. One program plays three roles:
//!
//! | Run by | As | Module |
//! | --- | --- | --- |
//! | The user | `cargo candor` | [`cargo`] |
//! | cargo | rustc's wrapper | [`wrapper`] |
//! | rustc | the linker | [`linker`] |

mod allocator;
mod archive;
mod cache;
pub mod cargo;
mod invocation;
pub mod linker;
mod objects;
mod regroup;
mod workshop;
pub mod wrapper;

use anyhow::Result;
use std::num::NonZeroUsize;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Level {
    Debug,
    Speed,
    Size,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum DebugInfo {
    None,
    Lines,
    Full,
}

/// How to compile a crate's modules.
#[derive(Clone, Debug)]
pub struct Settings {
    pub level: Level,
    pub debug_info: DebugInfo,
    /// The words of `-C llvm-args`, which are for the back end.
    pub arguments: Vec<String>,
}

/// The compiler proper, which this crate does not depend on.
pub struct Backend {
    /// Makes an object from a module of LLVM IR, with this many threads.
    pub compile: fn(&[u8], &Settings, NonZeroUsize) -> Result<Vec<u8>>,
    pub jobs: driver::Jobs,
}

/// Tells this build of Candor from any other.
fn identity() -> Result<String> {
    let file = std::env::current_exe()?.metadata()?;
    Ok(format!("{}-{}", file.len(), file.modified()?.duration_since(std::time::UNIX_EPOCH)?.as_nanos()))
}
