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

/// How to instrument code for sanitizers and coverage.
pub mod instrumentation {
    pub use instrument::{EdgeCoverage, FakeStack, Gcov, Granularity, Settings};
}

pub use error::{Error, Warning};
pub use options::{BankSelection, Level, Options, Output};

/// Compiles textual LLVM IR for the target that it names. Functions compile in parallel, and the result does not
/// depend on how many threads there are.
pub fn compile(ir: &[u8], options: &Options) -> Result<Vec<u8>, Error> {
    compile_with_warnings(ir, options).map(|compilation| compilation.bytes)
}

/// What a compilation gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compilation {
    /// The object, or the assembly text.
    pub bytes: Vec<u8>,
    /// In the order of the module's functions.
    pub warnings: Vec<Warning>,
    /// The contents of the `.gcno` file, if the options ask for gcov.
    pub gcov_notes: Option<Vec<u8>>,
}

/// As [`compile`], with the warnings that the source asks for.
pub fn compile_with_warnings(ir: &[u8], options: &Options) -> Result<Compilation, Error> {
    pipeline::compile(ir, options, &pipeline::Timings::default())
}
