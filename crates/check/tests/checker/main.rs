//! Runs the checker on real programs, built by clang and gcc.

mod blame;
mod inputs;
mod languages;
mod moments;
mod planted;
mod projects;
mod verdicts;

use std::path::{Path, PathBuf};

use candor_check::{Args, CompilerReport, LineReport, Report};
use clap::Parser;

const CLANG: &str = "clang-22";

#[derive(Parser)]
struct CommandLine {
    #[command(flatten)]
    args: Args,
}

fn program(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/checker/programs").join(name)
}

fn try_check(source: &Path, arguments: &[&str]) -> anyhow::Result<Report> {
    let words = ["check", source.to_str().unwrap()].into_iter().chain(arguments.iter().copied());
    candor_check::check(&CommandLine::parse_from(words).args, Path::new("no-default-compiler"), Path::new(CLANG))
}

fn check(name: &str, arguments: &[&str]) -> Report {
    try_check(&program(name), arguments).unwrap()
}

fn text(report: &Report) -> String {
    let mut text = Vec::new();
    report.write_text(true, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

fn line(compiler: &CompilerReport, number: u32) -> &LineReport {
    compiler.lines.iter().find(|line| line.line == number).unwrap_or_else(|| panic!("line {number} did not run"))
}

/// The report on the line that ends in a comment.
fn marked<'r>(compiler: &'r CompilerReport, comment: &str) -> &'r LineReport {
    let source = std::fs::read_to_string(&*compiler.lines[0].file).unwrap();
    let index = source.lines().position(|line| line.ends_with(&format!("// {comment}"))).unwrap();
    line(compiler, index as u32 + 1)
}

/// Each wrong expression, with what it shows and what it should.
fn findings(line: &LineReport) -> Vec<[&str; 3]> {
    line.findings.iter().map(|it| [&it.expression, &it.shown, &it.expected].map(String::as_str)).collect()
}
