//! Reads textual LLVM IR into Candor's IR.

/// How to read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Leave out stops, bindings and the description of the source.
    pub skip_debug_info: bool,
    /// Accept what cannot be compiled, such as C++ exception handling. The
    /// result has the input's shape, and is good only for verifying.
    pub verify_only: bool,
}

/// Reads a module, using the current rayon pool.
pub fn read(_text: &[u8], _options: Options) -> Result<ir::Module, ir::Error> {
    Err(ir::Error::new("LLVM IR cannot be read yet"))
}
