//! `candor opt`: runs passes on any form of code, and prints the result.

use crate::check_each::History;
use crate::compile::{Common, level};
use anyhow::Result;
use candor::pipeline::code::{Code, in_file, is_llvm, locate};
use candor::pipeline::{Function, Runner, Step, Timings, in_pool, pipeline, target, write};
use candor::{Level, Options};
use driver::files;
use interp::Limits;
use ir::{Error, Unit};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Mutex;

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Args {
    /// LLVM IR (.ll), machine IR (.mir) or Candor IR
    file: PathBuf,
    /// Where to write the result
    #[arg(short, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// The passes to run [default: the level's optimiser]
    #[arg(long, value_delimiter = ',', num_args = 0..=1, value_name = "A,B")]
    passes: Option<Vec<String>>,
    /// The level: 0, g, 2 (also 1 and 3) or s
    #[arg(short = 'O', value_parser = level, default_value = "2")]
    level: Level,
    /// Run only what follows this pass's first run, such as `translate` for generic machine IR
    #[arg(long, value_name = "PASS", conflicts_with = "passes")]
    start_after: Option<String>,
    /// Stop after this pass has first run. It may be a pass of the back end
    #[arg(long, value_name = "PASS")]
    stop_after: Option<String>,
    /// Print each function to standard error after this pass
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    print_after: Vec<String>,
    /// Interpret the IR before and after each pass, and compare the stops, variables and effects
    #[arg(long)]
    check_each: bool,
    /// As --check-each but quicker: compare the result with the input, and look for the pass only if they differ
    #[arg(long, conflicts_with = "check_each")]
    check_once: bool,
    /// How many instructions those two run at most
    #[arg(long, value_name = "N", default_value_t = Limits::default().steps)]
    check_steps: u64,
    /// First give every instruction a line and every value a variable
    #[arg(long)]
    debugify: bool,
    /// In the end, remove all debug information
    #[arg(long)]
    strip: bool,
    /// Run the back end too, and write an object with debug information
    #[arg(long, conflicts_with = "stop_after")]
    object: bool,
    #[command(flatten)]
    common: Common,
}

impl Args {
    fn interprets(&self) -> bool {
        self.check_each || self.check_once
    }
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let (text, mut options) = (files::read(&args.file)?, args.common.options(args.level));
    options.debug_info = true;
    let output = in_pool(&options, || transform(args, &options, &text));
    files::write(&args.output, &output.map_err(|error| in_file(&args.file, &error))?)?;
    Ok(ExitCode::SUCCESS)
}

fn transform(args: &Args, options: &Options, text: &[u8]) -> Result<Vec<u8>, Error> {
    let mut steps = steps(args)?;
    let (mut code, lines) = Code::parse(&args.file, text, llvm::Options::default())?;
    if (options.verify_each || args.interprets() || !is_llvm(&args.file))
        && let Some(finding) = code.verify().errors.into_iter().next()
    {
        return Err(locate(finding, &lines));
    }
    if args.debugify {
        // The new lines must get no anchors, which are code.
        if let Some(Step::Anchor) = steps.first() {
            code = run_steps(args, options, code, &[steps.remove(0)], None)?;
        }
        code.debugify();
    }
    let history = match &code {
        _ if !args.interprets() => None,
        Code::Ir(module) => Some(Mutex::new(History::new(module.clone()))),
        Code::Machine(..) => return Err(Error::new("the interpreter takes IR, not machine IR")),
    };
    code = run_steps(args, options, code, &steps, history.as_ref())?;
    if let Some(history) = history {
        let history = history.into_inner().expect("no holder of the lock panics");
        let check = if args.check_each { History::check } else { History::check_once };
        driver::say!("checked: {}", check(&history, &steps, Limits { steps: args.check_steps, ..Limits::default() })?);
    }
    if args.strip {
        code.strip();
    }
    if args.object { write(code.into_program(), options, &Timings::default()) } else { Ok(code.print().into_bytes()) }
}

fn run_steps(
    args: &Args,
    options: &Options,
    code: Code,
    steps: &[Step],
    history: Option<&Mutex<History>>,
) -> Result<Code, Error> {
    let printed = Mutex::new(Vec::new());
    let watcher = |unit: &Unit, index: usize, function: &Function| {
        if args.print_after.iter().any(|name| name == steps[index].name()) {
            let text = format!("; after {}{}", steps[index].name(), function_text(unit, function)?);
            printed.lock().expect("no holder of the lock panics").push((index, function.symbol(), text));
        }
        if let (Some(history), Function::Ir(function)) = (history, function) {
            history.lock().expect("no holder of the lock panics").note(index, function);
        }
        Ok(())
    };
    // The interpreter relies on sound code.
    let mut options = options.clone();
    options.verify_each |= args.interprets();
    let runner = Runner {
        options: &options,
        timings: &Timings::default(),
        follows_level: args.passes.is_none(),
        watcher: &watcher,
    };
    let result = runner.run(code.into_program(), steps);
    let mut printed = printed.into_inner().expect("no holder of the lock panics");
    printed.sort();
    printed.iter().for_each(|(_, _, text)| driver::say!("{text}"));
    Code::from_program(result?)
}

fn steps(args: &Args) -> Result<Vec<Step>, Error> {
    let named = args.print_after.iter().chain(&args.start_after).chain(&args.stop_after);
    named.into_iter().try_for_each(|name| Step::named(name).map(drop))?;
    let mut steps = match &args.passes {
        Some(names) => names.iter().map(|name| Step::named(name)).collect::<Result<_, _>>()?,
        None => pipeline(),
    };
    let after = |steps: &[Step], name: &str| {
        let position = steps.iter().position(|step| step.name() == name);
        position
            .map(|position| position + 1)
            .ok_or_else(|| Error::new(format!("`{name}` is not among the passes to run")))
    };
    if let Some(name) = &args.start_after {
        steps.drain(..after(&steps, name)?);
    }
    let end = match &args.stop_after {
        Some(name) => after(&steps, name)?,
        None if args.passes.is_some() || args.object => steps.len(),
        None => steps.iter().take_while(|step| !matches!(step, Step::Translate)).count(),
    };
    steps.truncate(end);
    Ok(steps)
}

fn function_text(unit: &Unit, function: &Function) -> Result<String, Error> {
    Ok(match function {
        Function::Ir(function) => ir::text::function_text(unit, function),
        Function::Machine(function) => mir::text::function_text(unit, function, target(unit.arch)?.machine()),
    })
}
