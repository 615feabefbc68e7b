//! `candor verify`: reports broken code and faulty debug information, in any form of code.

use anyhow::Result;
use candor::pipeline::code::{Code, in_file, locate};
use driver::files;
use ir::verify::{Fault, Report};
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// How many findings of each kind are shown without `--all`.
const SHOWN: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// LLVM IR (.ll), machine IR (.mir) or Candor IR
    file: PathBuf,
    /// Exit with 1 for faulty debug information too
    #[arg(long)]
    strict: bool,
    /// Show every finding, not only the first ten of each kind
    #[arg(long)]
    all: bool,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let options = llvm::Options { verify_only: true, ..Default::default() };
    let (code, lines) =
        Code::parse(&args.file, &files::read(&args.file)?, options).map_err(|error| in_file(&args.file, &error))?;
    let Report { errors, warnings } = code.verify();
    let is_failure = !errors.is_empty() || (args.strict && !warnings.is_empty());
    let of_kind =
        |fault: Fault| warnings.iter().filter(|warning| warning.0 == fault).map(|warning| warning.1.clone()).collect();
    // Most code has no bundles.
    let is_listed = |&fault: &Fault| fault != Fault::RecordInBundle || warnings.iter().any(|it| it.0 == fault);
    let kinds = Fault::ALL.into_iter().filter(is_listed).map(|fault| ("warning", fault.to_string(), of_kind(fault)));
    let mut counts = String::new();
    for (severity, kind, findings) in [("error", "broken code".to_owned(), errors)].into_iter().chain(kinds) {
        writeln!(counts, "{:>7}  {kind}", findings.len())?;
        for finding in findings.into_iter().take(if args.all { usize::MAX } else { SHOWN }) {
            driver::say!("{severity}: {kind}: {}", in_file(&args.file, &locate(finding, &lines)));
        }
    }
    files::write(Path::new("-"), counts.as_bytes())?;
    Ok(if is_failure { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
