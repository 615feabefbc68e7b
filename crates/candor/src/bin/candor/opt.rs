//! `candor opt`: runs passes on any form of code, and prints the result.

use crate::compile::{Common, level};
use anyhow::Result;
use candor::Level;
use candor::pipeline::{Function, Program, Runner, Step, Timings, in_pool, pipeline, target};
use driver::files;
use ir::{Error, Unit};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Mutex;

#[derive(clap::Args)]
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
    /// Stop after this pass has first run. It may be a pass of the back end
    #[arg(long, value_name = "PASS")]
    stop_after: Option<String>,
    /// Print each function to standard error after this pass
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    print_after: Vec<String>,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let (text, options) = (files::read(&args.file)?, args.common.options(args.level));
    let result = in_pool(&options, || {
        let steps = steps(args)?;
        let printed = Mutex::new(Vec::new());
        let watcher = |unit: &Unit, index: usize, function: &Function| {
            if args.print_after.iter().any(|name| name == steps[index].name()) {
                let text = format!("; after {}\n{}", steps[index].name(), function_text(unit, function)?);
                printed.lock().expect("no holder of the lock panics").push((index, function.symbol(), text));
            }
            Ok(())
        };
        let runner = Runner {
            options: &options,
            timings: &Timings::default(),
            follows_level: args.passes.is_none(),
            watcher: &watcher,
        };
        let result = runner.run(parse(&args.file, &text)?, &steps);
        let mut printed = printed.into_inner().expect("no holder of the lock panics");
        printed.sort();
        printed.iter().for_each(|(_, _, text)| eprintln!("{text}"));
        print(result?)
    });
    let text = result.map_err(|Error { line, source, message }| {
        files::located(&args.file, line, source.as_ref().map(|(file, line)| (file.as_str(), *line)), &message)
    })?;
    files::write(&args.output, text.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

fn steps(args: &Args) -> Result<Vec<Step>, Error> {
    args.print_after.iter().chain(&args.stop_after).try_for_each(|name| Step::named(name).map(drop))?;
    let mut steps = match &args.passes {
        Some(names) => names.iter().map(|name| Step::named(name)).collect::<Result<_, _>>()?,
        None => pipeline(),
    };
    let end = match &args.stop_after {
        Some(name) => {
            let position = steps.iter().position(|step| step.name() == name);
            position.ok_or_else(|| Error::new(format!("`{name}` is not among the passes to run")))? + 1
        }
        None if args.passes.is_some() => steps.len(),
        None => steps.iter().take_while(|step| !matches!(step, Step::Translate)).count(),
    };
    steps.truncate(end);
    Ok(steps)
}

fn parse(path: &Path, text: &[u8]) -> Result<Program, Error> {
    match path.extension().and_then(|extension| extension.to_str()) {
        Some("ll") => Ok(llvm::read(text, llvm::Options::default())?.into()),
        Some("mir") => {
            let machine_for = |arch| Some(target(arch).ok()?.machine());
            let (unit, functions, _) = mir::text::parse(&String::from_utf8_lossy(text), machine_for)?;
            Ok(Program { unit, functions: functions.into_iter().map(Function::Machine).collect() })
        }
        _ => Ok(ir::text::parse(&String::from_utf8_lossy(text))?.0.into()),
    }
}

fn function_text(unit: &Unit, function: &Function) -> Result<String, Error> {
    Ok(match function {
        Function::Ir(function) => ir::text::function_text(unit, function),
        Function::Machine(function) => mir::text::function_text(unit, function, target(unit.arch)?.machine()),
    })
}

fn print(Program { unit, functions }: Program) -> Result<String, Error> {
    let (mut high, mut low) = (Vec::new(), Vec::new());
    for function in functions {
        match function {
            Function::Ir(function) => high.push(function),
            Function::Machine(function) => low.push(function),
        }
    }
    if low.is_empty() {
        return Ok(ir::text::print(&ir::Module { unit, functions: high }));
    }
    Ok(mir::text::print(&unit, &low, target(unit.arch)?.machine()))
}
