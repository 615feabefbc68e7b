//! `candor explain`: compiles a file while a journal watches, and reports on its variables.

use crate::compile::{Common, level};
use anyhow::{Context, Result, ensure};
use candor::pipeline::code::{Code, in_file, is_llvm, locate};
use candor::pipeline::{Function, Runner, Step, Timings, Writer, in_pool, pipeline, target};
use candor::{Level, Options, Output};
use driver::files;
use explain::{Journal, Question, Report};
use ir::{Error, Unit};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::sync::Mutex;

const EXAMPLES: &str = "\
Examples:
  candor explain main.c --function parse
  candor explain main.c -Og --function parse --variable depth
  candor explain main.c --target aarch64-linux-gnu --function parse --html parse.html
  candor explain shapes.cpp --function Box::area --cflags=-std=c++20
  candor explain main.ll --json";

const CXX_ENDINGS: [&str; 9] = ["C", "cc", "cpp", "cxx", "c++", "ii", "hh", "hpp", "hxx"];

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// C or C++, or LLVM IR (.ll) or Candor IR (.cir) with debug information
    file: PathBuf,
    /// Only this function, and the places where it is inlined; in C++, `area` or `Box::area` [default: all]
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Only the variables with this name [default: all]
    #[arg(long, value_name = "NAME")]
    variable: Option<String>,
    /// The level: 0, g, 2 (also 1 and 3) or s
    #[arg(short = 'O', value_parser = level, default_value = "2")]
    level: Level,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Write a web page with the source, the machine code and a lane for each variable
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Compile the source for this target [default: the host]
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,
    /// Search a directory for headers
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    define: Vec<String>,
    /// More flags for compiling the source, such as -std=c99 or -fPIC
    #[arg(long, value_name = "'FLAGS'", allow_hyphen_values = true)]
    cflags: Vec<String>,
    /// Implied
    #[arg(short = 'g', hide = true)]
    debug_info: bool,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let is_ir = is_llvm(&args.file) || args.file.extension().is_some_and(|extension| extension == "cir");
    ensure!(!is_ir || args.target.is_none(), "`--target` is for C and C++: IR names its own target");
    args.html.iter().try_for_each(|page| files::keep_apart(&args.file, page))?;
    let text = if is_ir { Some(files::read(&args.file)?) } else { front_end(args)? };
    let Some(text) = text else { return Ok(ExitCode::FAILURE) };
    let mut options = args.common.options(args.level);
    (options.debug_info, options.output) = (true, Output::Assembly);
    let form = if is_ir { &args.file } else { Path::new("clang.ll") };
    let report = in_pool(&options, || report(args, &options, form, &text))
        .map_err(|error| in_file(&args.file, &Error { line: error.line.filter(|_| is_ir), ..error }))?;
    report.missing_files().for_each(|file| driver::say!("warning: cannot read {file}, so its lines are not quoted"));
    if let Some(page) = &args.html {
        files::write(page, report.html().as_bytes())?;
    }
    if args.json || args.html.is_none() {
        files::write("-".as_ref(), if args.json { report.json() } else { report.to_string() }.as_bytes())?;
    }
    Ok(ExitCode::SUCCESS)
}

/// The IR that `candor-cc` would compile; or `None`, once it has said why there is none.
fn front_end(args: &Args) -> Result<Option<Vec<u8>>> {
    let mut command = Command::new(crate::candor_cc()?);
    for flags in &args.cflags {
        command.args(shlex::split(flags).with_context(|| format!("`{flags}` has an unclosed quote"))?);
    }
    command.args(args.target.iter().map(|triple| format!("--target={triple}")));
    command.args(args.include.iter().flat_map(|folder| ["-I".as_ref(), folder.as_path()]));
    command.args(args.define.iter().flat_map(|define| ["-D", define]));
    command.args([flag(args.level), "-g", "-S", "-emit-llvm", "-o", "-"]);
    // Any other file is taken for C.
    let is_cxx = args.file.extension().and_then(OsStr::to_str).is_some_and(|ending| CXX_ENDINGS.contains(&ending));
    command.args(["-x", if is_cxx { "c++" } else { "c" }]).arg(&args.file);
    let ended = command.stdin(Stdio::inherit()).stderr(Stdio::inherit()).output().context("cannot run candor-cc")?;
    Ok(ended.status.success().then_some(ended.stdout))
}

fn flag(level: Level) -> &'static str {
    match level {
        Level::None => "-O0",
        Level::Debug => "-Og",
        Level::Size => "-Os",
        _ => "-O2",
    }
}

fn report(args: &Args, options: &Options, form: &Path, text: &[u8]) -> Result<Report, Error> {
    let (code, lines) = Code::parse(form, text, llvm::Options::default())?;
    if !is_llvm(form)
        && let Some(finding) = code.verify().errors.into_iter().next()
    {
        return Err(locate(finding, &lines));
    }
    let journal = Journal::new(Question { function: args.function.as_deref(), variable: args.variable.as_deref() });
    let (steps, timings) = (pipeline(), &Timings::default());
    let early = steps.iter().take_while(|step| !matches!(step, Step::Prune)).count();
    let watcher = |unit: &Unit, index: usize, function: &Function| {
        let pass = (index, steps[index].name());
        match function {
            Function::Ir(function) => journal.note(unit, function, pass, index < early),
            Function::Machine(function) => journal.note(unit, function, pass, false),
        }
        Ok(())
    };
    let (program, finished) = (code.into_program(), Mutex::new(Vec::new()));
    let witness = |subject: debug::Subject, encoded: &mir::Encoded, timeline: &debug::Timeline| {
        let done = journal.finish(subject, encoded, timeline);
        finished.lock().expect("no holder of the lock panics").extend(done);
    };
    let mut writer = Writer::new(&program.functions, options, timings);
    writer.witness = &witness;
    let runner = Runner { options, timings, follows_level: true, watcher: &watcher };
    let (unit, encoded) = runner.run_then(program, &steps, |unit, function| writer.finish(unit, function))?;
    let (unit, compiled) = (&unit, writer.complete(&unit, encoded)?);
    let finished = finished.into_inner().expect("no holder of the lock panics");
    Report::new((unit, target(unit.arch)?.machine()), flag(args.level), journal, &compiled, finished)
}
