//! Compiles generated programs at two sizes, to show that time and memory grow in step with the input.

mod shapes;

use crate::bench::{Cost, measure};
use crate::packages;
use crate::shell::{Binaries, output, work_folder};
use anyhow::{Context, Result, ensure};
use shapes::{SHAPES, Shape};
use std::path::{Path, PathBuf};
use std::process::Command;

/// What ten times the input may cost.
const MOST_GROWTH: f64 = 15.0;
/// Other work on the machine only ever adds time, so the quickest of several tries counts.
const TRIES: usize = 3;
const COMPILE: [&str; 5] = ["compile", "-j1", "-g", "-o", "/dev/null"];

#[derive(clap::Args)]
pub struct Args {
    /// Measure only these shapes
    #[arg(value_parser = SHAPES.map(|shape| shape.name))]
    only: Vec<String>,
}

pub fn run(args: &Args, binaries: &Binaries) -> Result<()> {
    packages::install(&["time", "valgrind"])?;
    println!("| Input | Size | -O0 | -Og | -O2 |\n| --- | ---: | --- | --- | --- |");
    let mut worst = 0.0_f64;
    for shape in SHAPES.iter().filter(|it| args.only.is_empty() || args.only.iter().any(|name| name == it.name)) {
        let (small, large) = (generate(shape, shape.size / 10)?, generate(shape, shape.size)?);
        let mut row = format!("| {} | {} |", shape.name, shape.size);
        for level in ["-O0", "-Og", "-O2"] {
            let (ten, one) = (compile(binaries, level, &small, 10)?, compile(binaries, level, &large, 1)?);
            let (mut work, memory) = (10.0 * one.seconds / ten.seconds, one.kilobytes / ten.kilobytes);
            row += &format!(" {:.2} s ×{work:.1}", one.seconds);
            // Time grows faster than the work where only the small input fits in the cache.
            if work > MOST_GROWTH {
                work = instructions(binaries, level, &large)? / instructions(binaries, level, &small)?;
                row += &format!(" (instructions ×{work:.1})");
            }
            row += &format!(", {:.0} MB ×{memory:.1} |", one.kilobytes / 1024.0);
            worst = worst.max(work).max(memory);
        }
        println!("{row}");
    }
    ensure!(worst <= MOST_GROWTH, "ten times the input costs {worst:.1} times as much");
    Ok(())
}

/// The program's IR.
fn generate(shape: &Shape, size: usize) -> Result<PathBuf> {
    let source = work_folder("scale")?.join(format!("{}-{size}.{}", shape.name, shape.ending));
    let (text, ir, clang) = ((shape.text)(size), source.with_extension("ll"), driver::Clang::find()?);
    if !ir.exists() || !std::fs::read(&source).is_ok_and(|old| old == text.as_bytes()) {
        std::fs::write(&source, text)?;
        output(clang.command().args(["-O2", "-g", "-w"]).args(clang.flags_for_ir()).arg(&source).arg("-o").arg(&ir))?;
    }
    Ok(ir)
}

fn compile(binaries: &Binaries, level: &str, ir: &Path, times: u32) -> Result<Cost> {
    let mut command = Command::new("sh");
    command.args(["-ec", &format!("for run in $(seq {times}); do \"$@\"; done"), "sh"]).arg(&binaries.candor);
    command.args(COMPILE).arg(level).arg(ir);
    (1..TRIES).try_fold(measure(&command)?, |quickest, _| {
        Ok(std::cmp::min_by(quickest, measure(&command)?, |a, b| a.seconds.total_cmp(&b.seconds)))
    })
}

fn instructions(binaries: &Binaries, level: &str, ir: &Path) -> Result<f64> {
    let counts = ir.with_extension("counts");
    let mut command = Command::new("valgrind");
    command
        .args(["-q", "--tool=cachegrind", "--cache-sim=no"])
        .arg(format!("--cachegrind-out-file={}", counts.display()));
    output(command.arg(&binaries.candor).args(COMPILE).arg(level).arg(ir))?;
    let counts = std::fs::read_to_string(counts)?;
    Ok(counts.lines().find_map(|line| line.strip_prefix("summary: ")).context("valgrind gave no count")?.parse()?)
}
