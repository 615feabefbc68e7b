//! The command line of `candor check`.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Examples:
  candor check --cc 'clang -O2' --cc 'gcc -O2' main.c util.c -- input.txt
  candor check --cc 'clang -O2' --blame main.cpp
  candor check --cc 'rustc -O' main.rs
  candor check --cc 'clang -O2' --build 'make -j4' src/list.c -- src/server --self-test
  candor check --compile-commands build src/list.c -- ctest --test-dir build";

/// Find where a compiler's debug information is wrong, by comparing every variable with an unoptimised build
#[derive(clap::Args, Debug)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The program's C and C++ files, objects and libraries, or a Rust crate's root; in a project, the sources and headers to judge
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,

    /// A compiler to test, with its flags; repeat it to compare several [default: Candor at -Og]
    #[arg(long, value_name = "'CC FLAGS'")]
    pub cc: Vec<String>,

    /// Check a project, which this shell command builds
    #[arg(long, value_name = "'COMMAND'", conflicts_with_all = ["compile_commands", "target"])]
    pub build: Option<String>,

    /// Check a project that is built, given its compile_commands.json or that file's directory
    #[arg(long, short = 'p', value_name = "PATH", conflicts_with = "target")]
    pub compile_commands: Option<PathBuf>,

    /// Find the pass at fault: for the first 20 wrong values, or for all that is wrong or lost at one line
    #[arg(long, value_name = "FILE:LINE", num_args = 0..=1, require_equals = true)]
    pub blame: Option<Option<Spot>>,

    /// Fail only on findings that this earlier JSON report lacks
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,

    /// Search a directory for headers
    #[arg(short = 'I', value_name = "DIR")]
    pub include: Vec<PathBuf>,

    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    pub define: Vec<String>,

    /// Link with a library
    #[arg(short = 'l', value_name = "NAME")]
    pub library: Vec<String>,

    /// Search a directory for libraries
    #[arg(short = 'L', value_name = "DIR")]
    pub library_path: Vec<PathBuf>,

    /// More flags for compiling every build, the reference included, such as -std=c99 or -fwrapv
    #[arg(long, value_name = "'FLAGS'", allow_hyphen_values = true)]
    pub cflags: Vec<String>,

    /// Build for a target; aarch64-linux-gnu and hexagon-unknown-linux-musl run under qemu [default: the host]
    #[arg(long, value_name = "TRIPLE")]
    pub target: Option<String>,

    /// The qemu that runs the target's programs [default: qemu-ARCH; for Hexagon, the one from `cargo xtask hexagon`]
    #[arg(long, value_name = "PROGRAM")]
    pub emulator: Option<PathBuf>,

    /// What every compiler needs, besides `--target`, to build for the target.
    #[arg(skip)]
    pub target_flags: Vec<OsString>,

    /// How many hits of each line to compare
    #[arg(long, value_name = "N", default_value = "20")]
    pub hits: NonZeroUsize,

    /// How many frames to compare at each hit
    #[arg(long, value_name = "N", default_value = "3")]
    pub frames: NonZeroUsize,

    /// Give the program this file as its standard input
    #[arg(long, value_name = "FILE")]
    pub stdin: Option<PathBuf>,

    /// Give up on a run, a compilation or a build that takes longer than this
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    pub timeout: u64,

    /// Also fail if a breakpoint fires more often than the source reaches its line
    #[arg(long)]
    pub strict: bool,

    /// Quote every line that is not wholly right
    #[arg(long)]
    pub all: bool,

    /// Print the whole report as JSON
    #[arg(long, conflicts_with = "all")]
    pub json: bool,

    /// Also write the report as a web page
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,

    /// The program's arguments; in a project, the whole command to run
    #[arg(last = true, value_name = "ARGS")]
    pub arguments: Vec<OsString>,
}

/// `FILE:LINE`, as a user writes it.
#[derive(Clone, Debug)]
pub struct Spot {
    pub file: PathBuf,
    pub line: u32,
}

impl Args {
    pub(crate) fn is_project(&self) -> bool {
        self.build.is_some() || self.compile_commands.is_some()
    }
}

impl Spot {
    /// As in gdb, the end of a path is enough.
    pub fn is(&self, file: &str, line: u32) -> bool {
        let is_same = || self.file.canonicalize().is_ok_and(|own| own == Path::new(file));
        line == self.line && (Path::new(file).ends_with(&self.file) || is_same())
    }
}

impl std::str::FromStr for Spot {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Spot, Self::Err> {
        let spot = |(file, line): (&str, &str)| Some(Spot { file: file.into(), line: line.parse().ok()? });
        text.rsplit_once(':').and_then(spot).ok_or("write it as FILE:LINE")
    }
}

impl std::fmt::Display for Spot {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}:{}", self.file.display(), self.line)
    }
}
