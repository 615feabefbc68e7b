//! `candor-cc` takes the arguments of `cc`. clang parses C or C++ and links; Candor does all that lies between.
//!
//! Called through the link `candor-c++`, it acts as `c++` does.

mod arguments;
mod audit;
mod build;
mod flags;
mod front_end;
mod instrumentation;
mod library;
mod side_files;
mod warnings;

use anyhow::Result;
use arguments::{AS_CXX, Goal, Invocation};
use driver::memory::OrExit;
use driver::{Clang, Jobs, say};
use mimalloc::MiMalloc;
use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: OrExit<MiMalloc> = OrExit(MiMalloc);

fn main() -> ExitCode {
    driver::prepare();
    run().unwrap_or_else(|error| {
        say!("candor-cc: error: {error:#}");
        ExitCode::FAILURE
    })
}

fn run() -> Result<ExitCode> {
    let jobs = Jobs::from_environment();
    let mut words = std::env::args_os();
    let is_cxx = words.next().is_some_and(|name| name.as_encoded_bytes().ends_with(b"++"));
    let mut invocation = Invocation::parse(is_cxx.then(|| AS_CXX.into()).into_iter().chain(words))?;
    if invocation.wants_help {
        driver::files::write("-".as_ref(), include_bytes!("help.txt"))?;
        return Ok(ExitCode::SUCCESS);
    }
    let clang = Clang::find()?;
    audit::refuse_what_is_not_done(&clang, &invocation)?;
    instrumentation::configure(&clang, &mut invocation)?;
    // `configure` takes any message for a failure of the preprocessor.
    if invocation.goal != Goal::NoCode && !invocation.has("-w") {
        invocation.warnings.iter().for_each(|warning| say!("candor-cc: warning: {warning}"));
    }
    if let Some(limit) = invocation.options.pass_limit.filter(|_| invocation.generates_code()) {
        let optional = candor::pipeline::pipeline().into_iter().filter(|step| step.is_optional());
        (1..).zip(optional).skip(limit).for_each(|(number, step)| say!("skipping pass {number}: {}", step.name()));
    }
    build::Build { invocation: &invocation, clang: &clang, jobs: &jobs }.run()
}
