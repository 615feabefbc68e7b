//! What a caller can choose.

use std::num::NonZeroUsize;

/// How to compile. Start from [`Options::default`], since fields may be added.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    pub level: Level,
    /// Write DWARF. This changes no byte of code.
    pub debug_info: bool,
    /// Describe only functions and lines, as `-g1` does.
    pub line_tables_only: bool,
    pub output: Output,
    /// By default, one for each processor.
    pub threads: Option<NonZeroUsize>,
    /// By default, fast without optimisation and greedy with it.
    pub bank_selection: Option<BankSelection>,
    /// Schedule instructions on AArch64 too, for a processor that runs them in order. Hexagon's always are.
    pub schedule: bool,
    /// Vectorise no loop, so that each keeps its stops and variables.
    pub keeps_loops_scalar: bool,
    /// Give each function a section of its own.
    pub function_sections: bool,
    /// Give each variable a section of its own.
    pub data_sections: bool,
    /// Write most of the DWARF, in version 5, to sections whose names end in `.dwo`. Debuggers look for them in this
    /// file, and `objcopy --extract-dwo` can move them there.
    pub split_dwarf_file: Option<String>,
    /// The module's file-scope assembly is in Intel's syntax for x86. The IR says so only of inline assembly.
    pub intel_syntax: bool,
    /// On AArch64, let the program have over 16 MB of thread-local variables.
    pub large_tls: bool,
    /// Sanitizers and coverage, beyond what the IR's attributes ask for.
    pub instrumentation: instrument::Settings,
    /// Check the code after every pass. This is slow, and meant for finding faults in Candor.
    pub verify_each: bool,
    /// Run only this many of the passes that can be skipped, to find the one that spoils something.
    pub pass_limit: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
#[non_exhaustive]
pub enum Level {
    /// `-O0`: no optimiser.
    #[default]
    None,
    /// `-Og`: the whole optimiser, and every line stops and every variable shows.
    Debug,
    /// `-O2`: no instruction is spent on debugging.
    Speed,
    /// `-Os`: as `-O2`, without the passes that grow code.
    Size,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
#[non_exhaustive]
pub enum Output {
    /// A relocatable ELF object.
    #[default]
    Object,
    /// Text for the GNU assembler.
    Assembly,
}

/// How values are given to the integer or the floating-point registers.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum BankSelection {
    /// Each instruction's default.
    Fast,
    /// Whatever needs the fewest copies between banks.
    Greedy,
}

impl Level {
    /// Whether the code has a place for every line and variable, and so depends on the IR's debug information.
    pub fn shows_everything(self) -> bool {
        matches!(self, Level::None | Level::Debug)
    }

    pub(crate) fn of_optimiser(self) -> opt::Level {
        match self {
            Level::None => opt::Level::None,
            Level::Debug => opt::Level::Debug,
            Level::Speed => opt::Level::Speed,
            Level::Size => opt::Level::Size,
        }
    }
}
