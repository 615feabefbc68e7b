//! `candor explain`: compiles a file while a journal watches, and reports on its variables.

use crate::compile::{Common, level};
use anyhow::{Context, Result, ensure};
use candor::pipeline::code::{Code, in_file, is_llvm, locate};
use candor::pipeline::{Function, Runner, Step, Timings, Writer, in_pool, pipeline, target};
use candor::{Level, Options, Output};
use check::{Invocation, Language, Spot};
use driver::files;
use explain::{Journal, Question, Report, Rows, functions_in};
use ir::{Error, Unit};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::sync::Mutex;

const EXAMPLES: &str = "\
Examples:
  candor explain main.c --function parse
  candor explain src/list.c:120 --compile-commands build --lost
  candor explain main.c -Og --function parse --variable depth
  candor explain main.c --target aarch64-linux-gnu --function parse --html parse.html
  candor explain shapes.cpp --function Box::area --cflags=-std=c++20
  candor explain main.ll --json";

/// Those of C++ files that are not sources.
const CXX_ENDINGS: [&str; 4] = ["ii", "hh", "hpp", "hxx"];

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// C, C++ or Rust, or LLVM IR (.ll) or Candor IR (.cir) with debug information; `:LINE` keeps only that line
    #[arg(value_name = "FILE[:LINE]")]
    file: PathBuf,
    /// Compile the file as this compile_commands.json says, given itself or its directory
    #[arg(long, short = 'p', value_name = "PATH")]
    compile_commands: Option<PathBuf>,
    /// Only the variables that are unavailable, and the lines with no stop
    #[arg(long, conflicts_with = "all")]
    lost: bool,
    /// Also the variables that are not yet assigned
    #[arg(long)]
    all: bool,
    /// Only this function, and the places where it is inlined; in C++, `area` or `Box::area` [default: all]
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Only the variables with this name [default: all]
    #[arg(long, value_name = "NAME")]
    variable: Option<String>,
    /// The level: 0, g, 2 (also 1 and 3) or s [default: the project's, or 2]
    #[arg(short = 'O', value_parser = level)]
    level: Option<Level>,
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

/// What to compile, and how.
struct Subject {
    text: Vec<u8>,
    options: Options,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let spot = args.file.to_str().filter(|_| !args.file.exists()).and_then(|text| text.parse::<Spot>().ok());
    let (file, line) = spot.as_ref().map_or((&*args.file, None), |spot| (&*spot.file, Some(spot.line)));
    args.html.iter().try_for_each(|page| files::keep_apart(file, page))?;
    let subject = match Language::of(file) {
        _ if is_ir(file) => Some(read(args, file)?),
        Some(Language::Rust) => Some(rust_front_end(args, file)?),
        _ => front_end(args, file)?,
    };
    let Some(mut subject) = subject else { return Ok(ExitCode::FAILURE) };
    (subject.options.debug_info, subject.options.output) = (true, Output::Assembly);
    let failure = |error: Error| in_file(file, &Error { line: error.line.filter(|_| is_ir(file)), ..error });
    let mut report = in_pool(&subject.options, || report(args, (file, line), &subject)).map_err(failure)?;
    report.missing_files().for_each(|file| driver::say!("warning: cannot read {file}, so its lines are not quoted"));
    // The page shows whole functions.
    let page = args.html.as_ref().map(|path| (path, report.html()));
    line.into_iter().try_for_each(|line| report.keep_line(line)).map_err(failure)?;
    report.keep_rows(match () {
        () if args.lost => Rows::Lost,
        () if args.all || args.json || args.variable.is_some() => Rows::All,
        () => Rows::Assigned,
    });
    page.into_iter().try_for_each(|(path, page)| files::write(path, page.as_bytes()))?;
    let text = match () {
        () if args.json => report.json(),
        () if args.html.is_some() => String::new(),
        () if args.lost && report.is_empty() => "Nothing is lost.\n".to_owned(),
        () => report.to_string(),
    };
    files::write("-".as_ref(), text.as_bytes()).map(|()| ExitCode::SUCCESS)
}

fn is_ir(file: &Path) -> bool {
    is_llvm(file) || file.extension().is_some_and(|extension| extension == "cir")
}

impl Args {
    fn flags(&self) -> Result<Vec<OsString>> {
        let split = |flags: &String| shlex::split(flags).with_context(|| format!("`{flags}` has an unclosed quote"));
        let words = self.cflags.iter().map(split).collect::<Result<Vec<_>>>()?.concat();
        Ok(check::without_outputs(&Vec::from_iter(words.into_iter().map(OsString::from))))
    }
}

fn read(args: &Args, file: &Path) -> Result<Subject> {
    ensure!(args.target.is_none(), "`--target` is for C and C++: IR names its own target");
    ensure!(args.compile_commands.is_none(), "`--compile-commands` is for C and C++");
    Ok(Subject { text: files::read(file)?, options: args.common.options(args.level.unwrap_or(Level::Speed)) })
}

/// What `candor-cc` would compile; or `None`, once it has said why there is nothing.
fn front_end(args: &Args, file: &Path) -> Result<Option<Subject>> {
    let (mut command, mut name, mut own_level) = (Command::new(crate::candor_cc()?), file.to_owned(), None);
    if let Some(database) = &args.compile_commands {
        let path = file.canonicalize().with_context(|| format!("cannot read {}", file.display()))?;
        let entries = Invocation::read_database(database)?;
        let found = entries.iter().find_map(|entry| Some((entry, entry.name_of(&path)?)));
        let (entry, named) =
            found.with_context(|| format!("{} does not compile {}", database.display(), file.display()))?;
        command.current_dir(&entry.directory).args(entry.source_flags());
        let triple = entry.values("--target=").chain(entry.values("-target")).last();
        command.args(triple.map(|triple| format!("--target={}", triple.display())));
        let given = entry.values("-O").last().map(|word| level(&word.to_string_lossy()).unwrap_or(Level::Speed));
        (name, own_level) = (named.to_owned(), Some(given.unwrap_or(Level::None)));
    }
    let level = args.level.or(own_level).unwrap_or(Level::Speed);
    command.args(args.flags()?).args(args.target.iter().map(|triple| format!("--target={triple}")));
    for folder in &args.include {
        command.arg("-I").arg(if own_level.is_some() { std::path::absolute(folder)? } else { folder.clone() });
    }
    command.args(args.define.iter().flat_map(|define| ["-D", define]));
    command.args([flag(level), "-g", "-S", "-emit-llvm", "-o", "-"]);
    // Any other file is taken for C.
    command.args(["-x", if is_cxx(file) { "c++" } else { "c" }]).arg(name);
    let ended = command.stdin(Stdio::inherit()).stderr(Stdio::inherit()).output().context("cannot run candor-cc")?;
    Ok(ended.status.success().then(|| Subject { text: ended.stdout, options: args.common.options(level) }))
}

fn is_cxx(file: &Path) -> bool {
    Language::of(file) == Some(Language::Cxx)
        || file.extension().is_some_and(|it| CXX_ENDINGS.iter().any(|own| it == *own))
}

fn rust_front_end(args: &Args, file: &Path) -> Result<Subject> {
    let is_plain = args.include.is_empty() && args.define.is_empty() && args.compile_commands.is_none();
    ensure!(is_plain, "-I, -D and --compile-commands are for C and C++; give rustc's flags to --cflags");
    let (level, mut words) = (args.level.unwrap_or(Level::Speed), args.flags()?);
    ensure!(level != Level::None, "the levels for Rust are g, 2 and s");
    if !words.iter().any(|word| word.to_string_lossy().starts_with("--edition")) {
        words.push("--edition=2024".into());
    }
    words.extend(args.target.iter().map(|triple| format!("--target={triple}").into()));
    let opt_level = format!("-Copt-level={}", flag(level)[2..].replace('g', "0"));
    words.extend(["-g".into(), opt_level.into(), file.into()]);
    let (text, _) = rust::wrapper::front_end(&words)?;
    Ok(Subject { text: text.into_bytes(), options: args.common.options(level) })
}

fn flag(level: Level) -> &'static str {
    match level {
        Level::None => "-O0",
        Level::Debug => "-Og",
        Level::Size => "-Os",
        _ => "-O2",
    }
}

fn report(
    args: &Args,
    (file, line): (&Path, Option<u32>),
    Subject { text, options }: &Subject,
) -> Result<Report, Error> {
    let form = if is_ir(file) { file } else { Path::new("clang.ll") };
    let (code, lines) = Code::parse(form, text, llvm::Options::default())?;
    if !is_llvm(form)
        && let Some(finding) = code.verify().errors.into_iter().next()
    {
        return Err(locate(finding, &lines));
    }
    // Most functions in C++ and Rust are the standard library's.
    let has_library = is_cxx(file) || Language::of(file) == Some(Language::Rust);
    let among = match &code {
        Code::Ir(module) if line.is_some() || (has_library && args.function.is_none()) => {
            Some(functions_in(module, Some(file).filter(|file| !is_ir(file)), line)?)
        }
        _ => None,
    };
    let (function, variable) = (args.function.as_deref(), args.variable.as_deref());
    let journal = Journal::new(Question { function, variable, among: among.as_ref() });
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
    Report::new((unit, target(unit.arch)?.machine()), flag(options.level), journal, &compiled, finished)
}
