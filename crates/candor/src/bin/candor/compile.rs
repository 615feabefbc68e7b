//! `candor compile`, and the options that it shares with `candor opt`.

use anyhow::Result;
use candor::pipeline::Timings;
use candor::{BankSelection, Level, Options, Output};
use driver::files;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Args {
    /// Textual LLVM IR
    file: PathBuf,
    /// Where to write the object
    #[arg(short, value_name = "FILE")]
    output: PathBuf,
    /// The level: 0, g, 2 (also 1 and 3) or s
    #[arg(short = 'O', value_parser = level, default_value = "0")]
    level: Level,
    /// Write debug information
    #[arg(short = 'g')]
    debug_info: bool,
    /// Write assembly
    #[arg(short = 'S')]
    assembly: bool,
    /// Print the time that each pass took
    #[arg(long)]
    timings: bool,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
pub struct Common {
    /// How many threads to use [default: one for each processor]
    #[arg(short = 'j', value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// How to choose register banks [default: fast at -O0, greedy above]
    #[arg(long, value_name = "MODE", value_parser = ["fast", "greedy"])]
    bank_select: Option<String>,
    /// Verify the code after every pass
    #[arg(long)]
    verify_each: bool,
}

impl Common {
    pub fn options(&self, level: Level) -> Options {
        let mut options = Options::default();
        (options.level, options.threads, options.verify_each) = (level, self.threads, self.verify_each);
        let mode = |mode: &str| if mode == "fast" { BankSelection::Fast } else { BankSelection::Greedy };
        options.bank_selection = self.bank_select.as_deref().map(mode);
        options
    }
}

pub fn level(text: &str) -> Result<Level, &'static str> {
    match text {
        "0" => Ok(Level::None),
        "g" => Ok(Level::Debug),
        "1" | "2" | "3" => Ok(Level::Speed),
        "s" | "z" => Ok(Level::Size),
        _ => Err("the levels are 0, g, 1, 2, 3 and s"),
    }
}

pub fn run(args: &Args) -> Result<ExitCode> {
    driver::memory::blame("error", &args.file);
    let mut options = args.common.options(args.level);
    options.debug_info = args.debug_info;
    options.output = if args.assembly { Output::Assembly } else { Output::Object };
    let timings = if args.timings { Timings::recording() } else { Timings::default() };
    let candor::Compilation { bytes, warnings, .. } =
        candor::pipeline::compile(&files::read(&args.file)?, &options, &timings)
            .map_err(|error| files::located(&args.file, error.line(), error.source_line(), &error.to_string()))?;
    for warning in warnings {
        let text = files::located(&args.file, None, warning.source_line(), &warning.to_string());
        driver::say_bytes(format!("warning: {text}\n").as_bytes());
    }
    driver::say_bytes(timings.to_string().as_bytes());
    files::write(&args.output, &bytes)?;
    Ok(ExitCode::SUCCESS)
}
