//! Runs a command with breakpoints in it, natively under ptrace or under qemu's debug stub.

mod debuggee;
#[cfg(target_arch = "x86_64")]
mod ptrace;
mod qemu;
mod space;

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use gimli::Register;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

pub use debuggee::{Debuggee, Stop, Task};
pub use space::{Address, Module, Space};

use crate::target::Target;

/// How to start a command.
pub struct Launch<'a> {
    pub program: &'a Path,
    /// Its `argv[0]`.
    pub name: &'a OsStr,
    pub emulator: Option<&'a Path>,
    pub arguments: &'a [OsString],
    pub environment: Vec<(&'static str, String)>,
    pub input: Option<&'a Path>,
    pub output: &'a File,
    pub errors: Option<&'a File>,
    /// Whether the kernel may randomise its addresses.
    pub randomise: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
}

/// What has happened to a thread. Unless it has ended, it is stopped, and is the current thread.
pub enum Event {
    /// It gets this signal when it goes on. Only the signals of faults and breakpoints are reported.
    Signalled(i32),
    /// It has started a thread or a process.
    Spawned(Pid),
    /// It has begun a new program. The command's first event is this.
    Executed,
    Ended(Ending),
}

/// A command and all that it starts, which die when this is dropped.
pub trait Tracer {
    /// Lets every thread run until the next event. There is none once all have ended.
    fn next(&mut self) -> Result<Option<(Pid, Event)>>;
    /// Stops other threads until [`Tracer::next`].
    fn hold(&mut self, threads: &[Pid]);
    /// Runs one instruction of the current thread. Gives the signal if it faults.
    fn step(&mut self) -> Result<Option<i32>>;
    /// Puts the current thread back at the breakpoint that it has run into, and drops the signal.
    fn rewind(&mut self, address: u64) -> Result<()>;
    fn register(&self, register: Register) -> Option<u128>;
    fn program_counter(&self) -> u64;
    fn thread_pointer(&self) -> Option<u64>;
    fn threads(&self) -> Threads;
    /// The files that processes had mapped when they ended.
    fn files(&self) -> BTreeSet<PathBuf>;
}

/// The threads that have not been reaped, for a watchdog to kill.
#[derive(Clone, Default)]
pub struct Threads(Arc<Mutex<Vec<Pid>>>);

impl Threads {
    fn list(&self) -> std::sync::MutexGuard<'_, Vec<Pid>> {
        self.0.lock().expect("no holder of the lock panics")
    }

    pub fn kill(&self) {
        for &thread in self.list().iter() {
            // It may have died already.
            let _ = kill(thread, Signal::SIGKILL);
        }
    }
}

impl Launch<'_> {
    pub fn start(&self, target: &'static Target) -> Result<Box<dyn Tracer>> {
        Ok(match &target.stub {
            Some(registers) => Box::new(qemu::Emulated::start(self, target, registers)?),
            #[cfg(target_arch = "x86_64")]
            None => Box::new(ptrace::Traced::start(self)?),
            #[cfg(not(target_arch = "x86_64"))]
            None => anyhow::bail!("checking programs for {} takes an x86-64 host", target.triple),
        })
    }

    fn prepare(&self, command: &mut Command) -> Result<()> {
        let open = |path: &Path| File::open(path).with_context(|| format!("cannot read {}", path.display()));
        let input = self.input.map(open).transpose()?.map_or_else(Stdio::null, Stdio::from);
        let errors = self.errors.map(File::try_clone).transpose()?.map_or_else(Stdio::null, Stdio::from);
        command.args(self.arguments).envs(self.environment.iter().cloned());
        // In a group of its own it gets no Ctrl-C, which would look like a change in what it does.
        command.stdin(input).stdout(self.output.try_clone()?).stderr(errors).process_group(0);
        Ok(())
    }
}

fn is_fault(signal: i32) -> bool {
    use nix::libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
    [SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT].contains(&signal)
}

impl std::fmt::Display for Ending {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Ending::Exited(status) => write!(out, "exit status {status}"),
            Ending::Signalled(signal) => write!(out, "signal {signal}"),
        }
    }
}
