//! What clang tells its own passes by flags, and so leaves out of the IR.

use std::path::PathBuf;

/// How to instrument. A function whose attributes ask for a sanitizer gets it under any settings.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// `-fsanitize=address`, which guards variables even in a module with no function.
    pub address: bool,
    /// The program may go on after AddressSanitizer's report.
    pub address_recovers: bool,
    pub fake_stack: FakeStack,
    /// `-fsanitize=thread`, which traces calls and atomics even in functions that it does not check.
    pub thread: bool,
    /// `-fsanitize=local-bounds`.
    pub local_bounds: bool,
    pub gcov: Option<Gcov>,
    /// Where a program with source-based coverage writes its counts, unless its environment says otherwise.
    pub profile_path: Option<PathBuf>,
    /// Counters of coverage lose no update when threads race.
    pub atomic_counters: bool,
    /// `-fsanitize-coverage`, by which fuzzers steer.
    pub edges: Option<EdgeCoverage>,
}

/// When AddressSanitizer puts frames on the heap, so that it finds a use after return.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum FakeStack {
    Never,
    /// Unless `ASAN_OPTIONS` turns it off.
    #[default]
    Runtime,
    Always,
}

#[derive(Clone, Debug, Default)]
pub struct Gcov {
    /// The `.gcda` file that the program writes. Without one, the code counts nothing.
    pub data_path: Option<PathBuf>,
}

/// Each field is the word of `-fsanitize-coverage` with the same name.
#[derive(Clone, Debug, Default)]
pub struct EdgeCoverage {
    pub granularity: Granularity,
    pub no_prune: bool,
    pub trace_pc: bool,
    pub trace_pc_guard: bool,
    pub inline_8bit_counters: bool,
    pub inline_bool_flag: bool,
    pub pc_table: bool,
    pub indirect_calls: bool,
    pub trace_cmp: bool,
    pub trace_div: bool,
    pub stack_depth: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Granularity {
    Function,
    Block,
    #[default]
    Edge,
}

impl Settings {
    /// Whether the names of variables or the lines of the source go into the object, even without `-g`.
    pub fn needs_debug_info(&self) -> bool {
        self.address || self.gcov.is_some()
    }
}
