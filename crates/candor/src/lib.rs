//! Candor compiles the LLVM IR of clang's front end to ELF objects whose debug information is never wrong.
//!
//! ```
//! let ir = r#"
//!     target triple = "x86_64-pc-linux-gnu"
//!     define i32 @answer() {
//!       ret i32 42
//!     }"#;
//! let mut options = candor::Options::default();
//! options.level = candor::Level::Speed;
//! let object = candor::compile(ir.as_bytes(), &options)?;
//! assert!(object.starts_with(b"\x7fELF"));
//! # Ok::<(), candor::Error>(())
//! ```

mod error;
mod options;
#[doc(hidden)]
pub mod pipeline;

pub use error::Error;
pub use options::{BankSelection, Level, Options, Output};

/// Compiles textual LLVM IR for the target that it names. Functions compile in parallel, and the result does not
/// depend on how many threads there are.
pub fn compile(ir: &[u8], options: &Options) -> Result<Vec<u8>, Error> {
    pipeline::compile(ir, options, &pipeline::Timings::default())
}
