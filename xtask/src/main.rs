//! The project's chores: `cargo xtask --help`.

mod bench;
mod crates;
mod cross;
mod debian;
mod demo;
mod explain;
mod fuzz;
mod hexagon;
mod install;
mod packages;
mod projects;
mod scale;
mod shell;
mod test;

use anyhow::Result;
use clap::{Parser, Subcommand};
use shell::{Binaries, cargo, run};
use std::path::PathBuf;

/// Candor's chores. Each installs the Debian packages that it needs.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
struct Cli {
    #[command(subcommand)]
    task: Task,
    /// Use the `candor` and `candor-cc` in this folder, and do not build them
    #[arg(long, global = true, value_name = "DIR")]
    binaries: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Task {
    /// Show what gdb prints at one breakpoint, for clang and for Candor
    Demo,
    /// Install Candor's commands
    Install(install::Args),
    /// Run the lints and every test
    Test,
    /// Compile random programs, and check their results and their debug information
    Fuzz(fuzz::Args),
    /// Feed damaged LLVM IR, Candor IR and machine IR to their readers
    FuzzReaders {
        /// For each reader
        #[arg(long, default_value_t = 30)]
        minutes: u32,
        #[arg(long, default_value_t = 1)]
        seed: u64,
    },
    /// Compare `candor explain` with gdb, for every variable and line of a real program
    Explain(explain::Args),
    /// Measure Candor beside clang, gcc and rustc on programs in C, C++ and Rust
    Bench(bench::Args),
    /// Measure how time and memory grow with ten times the input
    Scale(scale::Args),
    /// Count what builds by Candor and by clang execute on AArch64 or Hexagon
    Count(bench::count::Args),
    /// Build real projects unchanged, and run their own tests
    Projects(projects::Args),
    /// Set up the C library and the emulator for Hexagon
    Hexagon,
}

fn main() -> Result<()> {
    let Cli { task, binaries } = Cli::parse();
    let prepare = |packages: &[&str]| {
        packages::install(&[packages::BASE, packages].concat())?;
        binaries.as_deref().map_or_else(Binaries::build, Binaries::at)
    };
    match task {
        Task::Demo => demo::run(&prepare(&[])?),
        Task::Hexagon => {
            packages::install(packages::BASE)?;
            println!("The emulator is {}", hexagon::set_up()?.emulator().display());
            Ok(())
        }
        Task::Install(args) => packages::install(packages::BASE).and_then(|()| install::install(args)),
        Task::Test => test::run_all(),
        Task::Fuzz(args) => fuzz::run(&args, &prepare(args.packages())?),
        Task::FuzzReaders { minutes, seed } => {
            packages::install(&[packages::BASE, packages::AARCH64, packages::TESTS].concat())?;
            let arguments = [format!("--seconds={}", 60 * minutes), format!("--seed={seed}")];
            run(cargo().args(["test", "--locked", "--test", "readers", "--"]).args(arguments))
        }
        Task::Count(args) => bench::count::run(&args, &prepare(&["llvm-22"])?),
        Task::Projects(args) => projects::run(&args, &prepare(&[])?),
        Task::Scale(args) => scale::run(&args, &prepare(&["time"])?),
        Task::Explain(args) => explain::run(&args, &prepare(&[])?),
        Task::Bench(args) => bench::run(&args, &prepare(&["time"])?),
    }
}
