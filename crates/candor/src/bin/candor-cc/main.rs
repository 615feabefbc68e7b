//! `candor-cc` takes the arguments of `cc`. clang parses C and links; Candor does all that lies between.

mod arguments;
mod build;
mod flags;
mod front_end;

use anyhow::Result;
use arguments::Invocation;
use driver::{Clang, Jobs};
use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    driver::quieten_panics();
    run().unwrap_or_else(|error| {
        eprintln!("candor-cc: error: {error:#}");
        ExitCode::FAILURE
    })
}

fn run() -> Result<ExitCode> {
    let jobs = Jobs::from_environment();
    let mut invocation = Invocation::parse(std::env::args_os().skip(1))?;
    invocation.add_target_defaults()?;
    if invocation.wants_help {
        driver::files::write("-".as_ref(), include_bytes!("help.txt"))?;
        return Ok(ExitCode::SUCCESS);
    }
    invocation.warnings.iter().for_each(|warning| eprintln!("candor-cc: warning: {warning}"));
    build::Build { invocation: &invocation, clang: &Clang::find()?, jobs: &jobs }.run()
}
