//! Compiles generated programs at two sizes, to show that time and memory grow in step with the input.

mod shapes;

use crate::bench::{Cost, measure};
use crate::shell::{Binaries, output, work_folder};
use anyhow::{Result, ensure};
use shapes::{SHAPES, Shape};
use std::path::{Path, PathBuf};
use std::process::Command;

/// What ten times the input may cost. Caches alone can pass it, so count instructions before blaming a pass.
const MOST_GROWTH: f64 = 15.0;
/// Other work on the machine only ever adds time, so the quickest of several tries counts.
const TRIES: usize = 3;

#[derive(clap::Args)]
pub struct Args {
    /// Measure only these shapes
    #[arg(value_parser = SHAPES.map(|shape| shape.name))]
    only: Vec<String>,
}

pub fn run(args: &Args, binaries: &Binaries) -> Result<()> {
    println!("| Input | Size | -O0 | -Og | -O2 |\n| --- | ---: | --- | --- | --- |");
    let mut worst = 0.0_f64;
    for shape in SHAPES.iter().filter(|it| args.only.is_empty() || args.only.iter().any(|name| name == it.name)) {
        let (small, large) = (generate(shape, shape.size / 10)?, generate(shape, shape.size)?);
        let mut row = format!("| {} | {} |", shape.name, shape.size);
        for level in ["-O0", "-Og", "-O2"] {
            let (ten, one) = (compile(binaries, level, &small, 10)?, compile(binaries, level, &large, 1)?);
            let (time, memory) = (10.0 * one.seconds / ten.seconds, one.kilobytes / ten.kilobytes);
            row += &format!(" {:.2} s ×{time:.1}, {:.0} MB ×{memory:.1} |", one.seconds, one.kilobytes / 1024.0);
            worst = worst.max(time).max(memory);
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
    command.args(["compile", "-j1", "-g", level, "-o", "/dev/null"]).arg(ir);
    (1..TRIES).try_fold(measure(&command)?, |quickest, _| {
        Ok(std::cmp::min_by(quickest, measure(&command)?, |a, b| a.seconds.total_cmp(&b.seconds)))
    })
}
