//! Reads textual LLVM IR into Candor's IR.
