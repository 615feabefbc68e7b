//! `candor check`: tells where any compiler's debug information is wrong.
//!
//! The program is built by clang without optimisation and by each compiler under test (`project`, `build`). Every
//! build runs (`process`, `trace`) with a breakpoint on each line and function (`watch`), and is read as gdb would
//! read it (`dwarf`, `inspect`). The hits are then paired and compared (`judge`, `report`). `session` decides which
//! runs to make, and `blame` finds the pass at fault.
//!
//! This crate uses no other part of Candor, so that it cannot share a mistake with the compiler.

mod args;
mod blame;
mod build;
mod dwarf;
mod inspect;
mod judge;
mod language;
mod parallel;
mod patience;
mod process;
mod project;
mod report;
mod restless;
mod session;
mod source;
mod target;
mod trace;
mod watch;

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};

pub use args::{Args, Spot};
pub use language::Language;
pub use project::{Invocation, without_outputs};
pub use report::{Case, CompilerReport, Counts, Culprit, Finding, LineReport, Report, State, Trigger};

use build::plan::Plan;
use build::{Builder, Built, Compiler};
use patience::is_interrupted;
use process::Ending;
use report::Baseline;
use session::Session;
use source::Sources;
use target::Target;
use watch::Watch;

/// Checks, and reports as the arguments ask. `candor_cc` is tested at `-Og` unless they name other compilers.
pub fn run(args: &Args, candor_cc: &Path, clang: &Path) -> Result<ExitCode> {
    patience::catch_interrupts()?;
    let report = match check(args, candor_cc, clang) {
        Err(_) if is_interrupted() => bail!("interrupted before any value could be compared"),
        report => report?,
    };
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
    let baseline = args.baseline.as_deref().map(Baseline::read).transpose()?;
    let mut tested = args.cc.iter().map(|command| Compiler::parse(command)).collect::<Result<Vec<_>>>()?;
    let progress = &patience::show_progress()?;
    let plan = if args.is_project() { project::plan(args, clang, progress) } else { Plan::of_files(args, target) }?;
    if tested.is_empty() {
        tested.push(match plan.is_rust() {
            true => Compiler { program: candor_cc.with_file_name("cargo-candor"), flags: vec!["rustc".into()] },
            false => Compiler { program: candor_cc.into(), flags: vec!["-Og".into()] },
        });
    }

    progress.set_message("building");
    let directory = tempfile::Builder::new().prefix("candor-check").tempdir()?;
    let mut builder = Builder::new(args, plan, clang, tested, directory.path())?;
    let (tested, references) = (builder.build()?, builder.link_references(0)?);
    let builder = &builder;
    let (tested, references) = (&Built::read(&tested, builder)?, &Built::read(&references, builder)?);
    let named = Vec::from_iter(args.files.iter().filter_map(|file| file.canonicalize().ok()));
    let files = references[0].modules.iter().flat_map(|module| module.program.lines.files());
    let is_judged = |file: &str| !args.is_project() || named.iter().any(|named| named == file);
    let sources = Sources::read(files.filter(|file| is_judged(file) && !builder.library.has(file)));
    let modules = Vec::from_iter(tested.iter().map(|built| &built.modules[..]));
    let watches = Watch::all(&references[0].modules, &modules, &sources);

    let mut session = Session { args, builder, references, tested, watches, progress };
    let (mut evidence, compilers) = session.check()?;
    let failure = evidence.outcome.as_ref().map(|outcome| outcome.ending).filter(|&ending| ending != Ending::Exited(0));
    let mut report = Report::new(compilers, sources);
    (report.unsteady_lines, report.unconfirmed_lines) = (evidence.unsteady(), evidence.unconfirmed);
    report.unsteady_fields = evidence.restless.names();
    report.reference_failure = failure.map(|ending| ending.to_string());
    baseline.inspect(|baseline| baseline.mark(&mut report));
    if let Some(spot) = &args.blame {
        for (number, compiler) in report.compilers.iter_mut().enumerate() {
            compiler.passes = match blame::blame(&session, &mut evidence, (number, compiler), spot.as_ref()) {
                Err(_) if is_interrupted() => break,
                passes => passes.with_context(|| format!("looking for the passes of {}", compiler.compiler))?,
            };
        }
    }
    report.interrupted = is_interrupted();
    Ok(report)
}
