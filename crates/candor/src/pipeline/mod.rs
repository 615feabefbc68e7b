//! The way from text to an object. The commands use its parts; it is no stable interface.

pub mod code;
mod diagnose;
mod library;
mod parallel;
mod passes;
mod runner;
mod rust;
mod targets;
mod timings;
mod write;

pub use passes::{ORDER, Step, pipeline};
pub use runner::{Function, Program, Runner, Watcher};
pub use rust::options_for_rust;
pub use targets::{instruction_set, read_llvm, target};
pub use timings::Timings;
pub use write::{Writer, write};

use crate::{Compilation, Error, Options};

pub fn compile(text: &[u8], options: &Options, timings: &Timings) -> Result<Compilation, Error> {
    let compile = || {
        let skip_debug_info =
            !(options.debug_info || options.level.shows_everything() || options.instrumentation.needs_debug_info());
        let mut module =
            timings.of("read", || read_llvm(text, llvm::Options { skip_debug_info, ..Default::default() }))?;
        let gcov_notes =
            timings.of("instrument", || instrument::before_optimiser(&mut module, &options.instrumentation))?;
        let runner = Runner { options, timings, follows_level: true, watcher: &|_, _, _| Ok(()) };
        let mut program = Program::from(module);
        if !program.unit.asm.is_empty() {
            program.unit.asm = codegen::assembly::in_syntax(program.unit.asm, options.intel_syntax);
        }
        let writer = Writer::new(&program.functions, options, timings);
        let (unit, finished) = runner.run_then(program, &pipeline(), |unit, function| writer.finish(unit, function))?;
        Ok(Compilation { bytes: writer.write(unit, finished)?, warnings: writer.into_warnings(), gcov_notes })
    };
    in_pool(options, compile).map_err(Error)
}

/// Runs `work` with as many threads as the options allow.
pub fn in_pool<T: Send>(options: &Options, work: impl FnOnce() -> Result<T, ir::Error> + Send) -> Result<T, ir::Error> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(options.threads.map_or(0, usize::from)).stack_size(16 << 20);
    driver::signals::without_interrupts(|| pool.build())
        .map_err(|error| ir::Error::new(format!("cannot start threads: {error}")))?
        .install(work)
}
