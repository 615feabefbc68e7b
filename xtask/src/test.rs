//! The lints and every test. Many steps use one core or wait for the network, so they run side by side.

use crate::packages::{self, AARCH64, BASE, CSMITH, HEXAGON, TESTS};
use crate::shell::{Binaries, cargo, output, repository, run, target_folder};
use crate::{demo, explain, fuzz, hexagon};
use anyhow::Result;
use clap::Parser;
use std::process::Command;

const EVERYTHING: [&str; 2] = ["--workspace", "--locked"];

pub fn run_all() -> Result<()> {
    run(cargo().args(["fmt", "--all", "--check"]))?;
    both(
        || install_tools().and_then(|()| lint_page_script()),
        || {
            run(cargo().arg("clippy").args(EVERYTHING).args(["--all-targets", "--", "-D", "warnings"]))?;
            run(cargo().args(["test", "--no-run"]).args(EVERYTHING))
        },
    )?;
    let binaries = Binaries::at(&target_folder()?.join("debug"))?;
    let on_larger_programs = || {
        demo::run(&binaries)?;
        explain::run(&explain::Args::parse_from(["explain"]), &binaries)?;
        fuzz::run(&fuzz::Args::parse_from(["fuzz", "--count=6", "--functions=4"]), &binaries)?;
        fuzz::run(&fuzz::Args::parse_from(["fuzz", "classes", "--count=3"]), &binaries)?;
        fuzz::run(&fuzz::Args::parse_from(["fuzz", "loops", "--count=3"]), &binaries)?;
        fuzz::run(&fuzz::Args::parse_from(["fuzz", "programs", "--count=6"]), &binaries)
    };
    both(on_larger_programs, || run(cargo().args(["test", "--no-fail-fast"]).args(EVERYTHING).args(["--", "-q"])))
}

fn install_tools() -> Result<()> {
    packages::install(&[BASE, CSMITH, AARCH64, HEXAGON, TESTS].concat())?;
    hexagon::set_up().map(drop)
}

fn lint_page_script() -> Result<()> {
    // Node.js from its makers has npm inside, and then Debian's package conflicts with it.
    if output(Command::new("npm").arg("--version")).is_err() {
        packages::install(&["npm"])?;
    }
    let npm = |args: &[&str]| run(Command::new("npm").args(args).current_dir(repository().join("crates/explain")));
    npm(&["ci", "--no-audit", "--no-fund"])?;
    npm(&["run", "lint"])
}

fn both(first: impl FnOnce() -> Result<()> + Send, second: impl FnOnce() -> Result<()>) -> Result<()> {
    std::thread::scope(|scope| {
        let other = scope.spawn(first);
        second().and(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
