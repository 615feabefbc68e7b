//! Random programs from csmith. Each must give clang's result at every level, keep its trace through every pass, and
//! show no wrong value.

use crate::cross::{Cross, Tools};
use crate::shell::{Binaries, CLANG, output, work_folder};
use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use std::path::Path;
use std::process::Command;

const HEADERS: &str = "-I/usr/include/csmith";
/// In seconds. Some of csmith's programs never end.
const PATIENCE: u32 = 1;
const LEVELS: [&str; 4] = ["0", "g", "2", "s"];

#[derive(clap::Parser)]
pub struct Args {
    /// The first seed
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How many seeds to try
    #[arg(long, default_value_t = 100)]
    count: u64,
    /// The most functions in a program. Time grows in step with it
    #[arg(long, value_name = "N", default_value_t = 10)]
    functions: u32,
    /// Build for this target and run under qemu [default: the host]
    #[arg(long, value_name = "TRIPLE")]
    target: Option<Cross>,
    /// The levels to try. Only results are compared at 0
    #[arg(long, value_delimiter = ',', default_value = "0,g,2", value_parser = LEVELS)]
    levels: Vec<String>,
    /// Compare only results at every level
    #[arg(long)]
    results_only: bool,
}

enum Outcome {
    Passed,
    Endless,
}

/// Where one seed is tried.
struct Bench<'a> {
    folder: &'a Path,
    cross: Option<&'a Tools>,
}

impl Bench<'_> {
    fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.folder);
        command
    }

    fn compiler(&self, program: impl AsRef<Path>) -> Command {
        let mut command = self.command(program);
        command.args(["-w", "-g", HEADERS, "program.c"]).args(self.cross.iter().flat_map(|tools| &tools.flags));
        command
    }

    fn execute(&self, seconds: u32) -> Result<String> {
        let emulator = self.cross.map(|tools| &tools.emulator);
        output(self.command("timeout").arg(seconds.to_string()).args(emulator).arg("./a.out"))
    }
}

pub fn run(args: &Args, binaries: &Binaries) -> Result<()> {
    let (kept, cross) = (work_folder("fuzz")?, args.target.map(Cross::set_up).transpose()?);
    let try_and_keep = |seed: u64| {
        let folder = tempfile::tempdir()?;
        try_seed(args, binaries, seed, &Bench { folder: folder.path(), cross: cross.as_ref() }).inspect_err(|error| {
            let copy = kept.join(format!("{seed}.c"));
            eprintln!("seed {seed}, kept as {}: {error:#}\n", copy.display());
            _ = std::fs::copy(folder.path().join("program.c"), &copy);
            _ = std::fs::write(copy.with_extension("log"), format!("{error:#}"));
        })
    };
    let outcomes: Vec<_> = (args.seed..args.seed.saturating_add(args.count)).par_bridge().map(try_and_keep).collect();
    let passed = outcomes.iter().filter(|outcome| matches!(outcome, Ok(Outcome::Passed))).count();
    let failed = outcomes.iter().filter(|outcome| outcome.is_err()).count();
    println!("csmith: {passed} passed, {failed} failed, {} skipped", outcomes.len() - passed - failed);
    ensure!(failed == 0, "the failures are in {}", kept.display());
    ensure!(passed > 0, "no program ended within {PATIENCE} seconds");
    Ok(())
}

fn try_seed(args: &Args, binaries: &Binaries, seed: u64, bench: &Bench) -> Result<Outcome> {
    let choices = ["--seed", &seed.to_string(), "--max-funcs", &args.functions.to_string()];
    output(bench.command("csmith").args(choices).args(["-o", "program.c"]))?;
    output(&mut bench.compiler(CLANG))?;
    let Ok(expected) = bench.execute(PATIENCE) else { return Ok(Outcome::Endless) };
    // `candor check` compares the results of the levels that it builds.
    let levels = args.levels.iter().map(|level| format!("-O{level}"));
    let (only_run, checked): (Vec<_>, Vec<_>) = levels.partition(|level| args.results_only || level == "-O0");
    for level in only_run {
        output(bench.compiler(&binaries.candor_cc).args([&level, "-fverify-each"]))?;
        let printed = bench.execute(60 * PATIENCE).context(level.clone())?;
        ensure!(printed == expected, "{level} prints {printed:?}, not {expected:?}");
    }
    if checked.is_empty() {
        return Ok(Outcome::Passed);
    }

    // The interpreter runs only 64-bit targets.
    if args.target != Some(Cross::Hexagon) {
        let clang = driver::Clang::find()?;
        output(bench.compiler(&clang.path).arg("-O2").args(clang.flags_for_ir()))?;
        for level in &checked {
            let interpret = ["opt", level, "--check-once", "program.ll", "-o", "/dev/null"];
            output(bench.command(&binaries.candor).args(interpret))?;
        }
    }
    let mut check = bench.command(&binaries.candor);
    check.args(["check", "--strict", HEADERS, "program.c"]);
    check.args(bench.cross.iter().flat_map(|tools| ["--target", tools.triple]));
    for level in &checked {
        check.arg("--cc").arg(binaries.quoted_cc(&format!("{level} -fverify-each"))?);
    }
    output(&mut check).map(|_| Outcome::Passed)
}
