//! Tests of the reader, on what real versions of clang print and on IR that is written by hand.

mod bad_input;
mod clang;
mod data;
mod intrinsics;
mod promises;
mod records;

use candor_llvm::Options;
use ir::Module;
use std::process::Command;

/// Reads a module that must be sound.
fn read_with(text: &str, options: Options) -> Module {
    let module = candor_llvm::read(text.as_bytes(), options).unwrap_or_else(|error| panic!("{error:?}"));
    assert_eq!(ir::verify::module(&module).errors, []);
    module
}

fn read(text: &str) -> Module {
    read_with(text, Options::default())
}

/// What a command prints, run among the test programs.
fn output(command: &str) -> String {
    let mut words = command.split_whitespace();
    let mut process = Command::new(words.next().unwrap());
    process.args(words).current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/reader/programs"));
    let output = process.output().unwrap_or_else(|error| panic!("cannot run `{command}`: {error}"));
    assert!(output.status.success(), "`{command}` failed: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The IR that a clang command line makes.
fn llvm_ir(command: &str) -> String {
    output(&format!("{command} -w -S -emit-llvm -o -"))
}
