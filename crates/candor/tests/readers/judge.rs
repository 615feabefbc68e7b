//! What must hold for any text.

use candor::pipeline::code::{Code, is_llvm};
use candor::pipeline::{Runner, Timings, pipeline, write};
use candor::{Level, Options};
use std::path::Path;

pub enum Verdict {
    Accepted,
    Refused(String),
    Fault(String),
}

/// The path tells the form. `level` picks one to compile at.
pub fn judge(path: &Path, text: &[u8], level: Option<usize>) -> Verdict {
    std::panic::catch_unwind(|| read(path, text, level).unwrap_or_else(|verdict| verdict)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Verdict::Fault(format!("panic: {}", message.unwrap_or_default()))
    })
}

fn read(path: &Path, text: &[u8], level: Option<usize>) -> Result<Verdict, Verdict> {
    let (code, _) = Code::parse(path, text, llvm::Options::default()).map_err(|error| match error.line {
        Some(_) => Verdict::Refused(error.message),
        None => Verdict::Fault(format!("no line for: {}", error.message)),
    })?;
    if let Some(finding) = code.verify().errors.into_iter().next() {
        // Nothing verifies LLVM IR before it is compiled, so its reader must.
        return Err(if is_llvm(path) { Verdict::Fault(finding.message) } else { Verdict::Refused(finding.message) });
    }
    if !is_llvm(path) {
        let printed = code.print();
        let again = Code::parse(path, printed.as_bytes(), llvm::Options::default());
        let (again, _) = again.map_err(|error| Verdict::Fault(format!("it does not read back: {}", error.message)))?;
        if again.print() != printed {
            return Err(Verdict::Fault("it reads back as something else".into()));
        }
    } else if let Some(level) = level {
        compile(code, [Level::None, Level::Debug, Level::Speed][level % 3]).map_err(|error| {
            let message = error.message.lines().next().unwrap_or_default().to_owned();
            if message.starts_with("internal error") { Verdict::Fault(message) } else { Verdict::Refused(message) }
        })?;
    }
    Ok(Verdict::Accepted)
}

fn compile(code: Code, level: Level) -> Result<Vec<u8>, ir::Error> {
    let (mut options, timings) = (Options::default(), &Timings::default());
    (options.level, options.debug_info) = (level, true);
    let runner = Runner { options: &options, timings, follows_level: true, watcher: &|_, _, _| Ok(()) };
    write(runner.run(code.into_program(), &pipeline())?, &options, timings)
}
