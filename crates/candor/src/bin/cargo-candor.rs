//! `cargo candor`, and the stand-ins for rustc and the linker that it brings. The `rust` crate says how they work.

use anyhow::{Result, anyhow};
use driver::memory::OrExit;
use driver::{Jobs, say};
use mimalloc::MiMalloc;
use rust::{Backend, Settings};
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: OrExit<MiMalloc> = OrExit(MiMalloc);

fn main() -> ExitCode {
    driver::prepare();
    run().unwrap_or_else(|error| {
        say!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn run() -> Result<ExitCode> {
    let backend = Backend { compile, jobs: Jobs::from_environment() };
    let mut words = std::env::args_os();
    let (program, words) = (PathBuf::from(words.next().unwrap_or_default()), words.collect::<Vec<OsString>>());
    match words.first() {
        _ if rust::linker::is_called(&program) => rust::linker::run(&program, words, &backend),
        Some(first) if first == "candor" => rust::cargo::run(words[1..].to_vec()),
        Some(first) if !first.as_encoded_bytes().starts_with(b"-") => {
            name_skipped_passes(&words);
            rust::wrapper::run(&words, &backend)
        }
        _ => rust::cargo::run(words),
    }
}

fn name_skipped_passes(words: &[OsString]) {
    let limit = words.iter().find_map(|word| word.to_str()?.split_once("llvm-args=-fpass-limit=")?.1.parse().ok());
    let optional = candor::pipeline::pipeline().into_iter().filter(|step| step.is_optional());
    let skipped = optional.zip(1..).skip(limit.unwrap_or(usize::MAX));
    skipped.for_each(|(step, number)| say!("skipping pass {number}: {}", step.name()));
}

fn compile(ir: &[u8], settings: &Settings, threads: NonZeroUsize) -> Result<Vec<u8>> {
    let mut options = candor::pipeline::options_for_rust(settings)?;
    options.threads = Some(threads);
    candor::compile(ir, &options).map_err(|error| match error.source_line() {
        Some((file, line)) => anyhow!("{file}:{line}: {error}"),
        None => anyhow!("{error}"),
    })
}
