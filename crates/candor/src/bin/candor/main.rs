//! The `candor` command.

mod check_each;
mod compile;
mod explain;
mod opt;
mod verify;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use driver::memory::OrExit;
use mimalloc::MiMalloc;
use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: OrExit<MiMalloc> = OrExit(MiMalloc);

const EXAMPLES: &str = "\
Examples:
  candor-cc -Og -g main.c -o main               Compile C: see candor-cc --help
  candor explain main.c --function parse        Find out where a function's variables went
  candor check --cc 'gcc -O2' main.c            Find where gcc's debug information is wrong
  candor compile -Og -g main.ll -o main.o       Compile LLVM IR
  candor opt main.ll --stop-after allocate      Print the code after a pass
  source <(candor completions bash)             Complete these commands in the shell";

/// An optimising compiler back end whose debugger never lies.
#[derive(Parser)]
#[command(name = "candor", version, after_help = EXAMPLES)]
enum Command {
    /// Compile LLVM IR to an ELF object
    Compile(compile::Args),
    /// Say where each variable is at each line, or which pass lost it and why
    Explain(explain::Args),
    /// Run passes on LLVM IR, Candor IR or machine IR, and print the result
    Opt(opt::Args),
    /// Report broken code and faulty debug information in LLVM IR, Candor IR or machine IR
    Verify(verify::Args),
    Check(check::Args),
    /// Print a script that completes these commands in a shell
    Completions {
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    driver::prepare();
    let result = match Command::parse() {
        Command::Compile(args) => compile::run(&args),
        Command::Explain(args) => explain::run(&args),
        Command::Opt(args) => opt::run(&args),
        Command::Verify(args) => verify::run(&args),
        Command::Check(args) => check(args),
        Command::Completions { shell } => completions(shell),
    };
    result.unwrap_or_else(|error| {
        driver::say!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn check(mut args: check::Args) -> Result<ExitCode> {
    if let Some(toolchain) = driver::hexagon::Toolchain::for_triple(args.target.as_deref().unwrap_or_default())? {
        anyhow::ensure!(toolchain.is_set_up(), toolchain.advice());
        args.emulator.get_or_insert_with(|| toolchain.emulator());
        args.target_flags = toolchain.flags();
    }
    check::run(&args, &candor_cc()?, &driver::Clang::find()?.path)
}

/// The two commands are installed together.
fn candor_cc() -> Result<std::path::PathBuf> {
    Ok(std::env::current_exe()?.with_file_name("candor-cc"))
}

fn completions(shell: clap_complete::Shell) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "candor", &mut script);
    driver::files::write("-".as_ref(), &script).map(|()| ExitCode::SUCCESS)
}
