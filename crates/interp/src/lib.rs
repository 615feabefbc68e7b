//! Runs Candor's IR, and yields its trace: the stops that it reaches and the effects that it has, each with the state
//! of memory and of the variables. [`compare`] judges a pass by running the module before it and after it in step.
//!
//! Every bit is tracked as known or unknown. Undef, poison and uninitialised memory are unknown.

mod compare;
mod datum;
mod exceptions;
mod execute;
mod frame;
mod libc;
mod libcxx;
mod machine;
mod memory;
mod operations;
mod printf;
mod variables;

pub use compare::{Agreement, compare};
pub use machine::{Ending, Limits};

use machine::{Event, Machine};

/// What a program did.
#[derive(PartialEq, Debug)]
pub struct Outcome {
    pub output: Vec<u8>,
    /// The line of each stop that it reached.
    pub lines: Vec<u32>,
    pub ending: Ending,
}

/// Runs a module's `main`. The module must pass the verifier.
pub fn run(module: &ir::Module, limits: Limits) -> Outcome {
    let (mut machine, mut output, mut lines) = (Machine::new(module, "main", limits), Vec::new(), Vec::new());
    loop {
        match machine.advance() {
            Ok(Event::Stop { line, .. }) => lines.push(line),
            Ok(Event::Output(bytes)) => output.extend(bytes),
            Ok(Event::Effect { .. }) => {}
            Err(ending) => return Outcome { output, lines, ending },
        }
    }
}
