//! `candor check`: tells where any compiler's debug information is wrong.
//!
//! The program is built by clang without optimisation and by each compiler under test (`build`). Every build runs
//! (`process`, `trace`) with a breakpoint on each line, and is read as gdb would read it (`dwarf`, `inspect`).
//! The hits are then paired and compared (`judge`, `report`). `session` decides which runs to make.
//!
//! This crate uses no other part of Candor, so that it cannot share a mistake with the compiler.

mod args;
mod build;
mod dwarf;
mod inspect;
mod judge;
mod parallel;
mod process;
mod report;
mod session;
mod source;
mod target;
mod trace;
mod watch;

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub use args::Args;
pub use report::{CompilerReport, Counts, Finding, LineReport, Report};

use build::{Builder, Compiler};
use process::Ending;
use session::{Built, Session};
use source::Sources;
use target::Target;
use watch::Watch;

/// Checks, and reports as the arguments ask. `candor_cc` is tested at `-Og` unless they name other compilers.
pub fn run(args: &Args, candor_cc: &Path, clang: &Path) -> Result<ExitCode> {
    let report = check(args, candor_cc, clang)?;
    let mut text = Vec::new();
    if args.json {
        serde_json::to_writer_pretty(&mut text, &report)?;
        text.push(b'\n');
    } else {
        report.write_text(args.all, &mut text)?;
    }
    if let Some(path) = &args.html {
        std::fs::write(path, report.html()).with_context(|| format!("cannot write {}", path.display()))?;
    }
    std::io::stdout().write_all(&text).context("cannot print the report")?;
    Ok(if report.passes(args.strict) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Builds and runs the program, with `clang` as the reference.
pub fn check(args: &Args, candor_cc: &Path, clang: &Path) -> Result<Report> {
    let target = Target::named(args.target.as_deref())?;
    let mut tested = args.cc.iter().map(|command| Compiler::parse(command)).collect::<Result<Vec<_>>>()?;
    if tested.is_empty() {
        tested.push(Compiler { program: candor_cc.into(), flags: vec!["-Og".into()] });
    }
    let style = ProgressStyle::with_template("{spinner} {elapsed} {msg}, {human_pos} hits so far")?;
    let progress = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    progress.enable_steady_tick(Duration::from_millis(200));

    progress.set_message("building");
    let directory = tempfile::Builder::new().prefix("candor-check").tempdir()?;
    let reference = Compiler { program: clang.into(), flags: vec!["-O0".into()] };
    let builder = Builder { args, target, reference, tested, directory: directory.path() };
    let (tested, references) = (builder.build()?, builder.link_references(0)?);
    let (tested, references) = (&Built::read(&tested, target)?, &Built::read(&references, target)?);
    let sources = Sources::read(references[0].program.lines.places());
    let watches = &Watch::all(&references[0].program, &sources);
    let verdicts = Session { args, builder: &builder, references, tested, watches, progress: &progress }.check()?;
    let failure = verdicts.reference.map(|outcome| outcome.ending).filter(|&ending| ending != Ending::Exited(0));
    Ok(Report {
        compilers: verdicts.compilers,
        unsteady_lines: verdicts.unsteady_lines,
        reference_failure: failure.map(|ending| ending.to_string()),
        sources,
    })
}
