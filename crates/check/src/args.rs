//! The command line of `candor check`.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

/// Find where a compiler's debug information is wrong, by comparing every variable with an unoptimised build
#[derive(clap::Args, Debug)]
pub struct Args {
    /// The program's C files
    #[arg(required = true, value_name = "FILE.c")]
    pub files: Vec<PathBuf>,

    /// A compiler to test, with its flags; repeat it to compare several [default: candor-cc -Og]
    #[arg(long, value_name = "'CC FLAGS'")]
    pub cc: Vec<String>,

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

    /// Give up on a run that takes longer than this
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

    /// The program's arguments
    #[arg(last = true, value_name = "ARGS")]
    pub arguments: Vec<OsString>,
}
