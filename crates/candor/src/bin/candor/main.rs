//! The `candor` command.

mod compile;
mod files;
mod opt;

use clap::Parser;
use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// An optimising compiler back end whose debugger never lies.
#[derive(Parser)]
#[command(name = "candor", version)]
enum Command {
    /// Compile LLVM IR to an ELF object
    Compile(compile::Args),
    /// Run passes on LLVM IR, Candor IR or machine IR, and print the result
    Opt(opt::Args),
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Compile(args) => compile::run(&args),
        Command::Opt(args) => opt::run(&args),
    };
    result.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
