//! Runs a program with breakpoints in it, natively under ptrace or under qemu's debug stub.

#[cfg(target_arch = "x86_64")]
mod ptrace;
mod qemu;

use std::ffi::OsString;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use gimli::Register;
use nix::unistd::Pid;
use rustc_hash::FxHashMap;

use crate::target::Target;

/// How to start a program.
pub struct Launch<'a> {
    pub executable: &'a Path,
    pub emulator: Option<&'a Path>,
    pub arguments: &'a [OsString],
    pub environment: Vec<(&'static str, String)>,
    pub input: Option<&'a Path>,
    pub output: &'a File,
    /// Whether the kernel may randomise its addresses.
    pub randomise: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
}

pub enum Event {
    /// A breakpoint fired or a step ended, with the program counter at this address.
    Trapped(u64),
    /// The program forked this child, which is stopped and has inherited the breakpoints.
    Forked(Pid),
    Ended(Ending),
}

/// A stopped process that dies when dropped. Its memory is that of the host process `pid`.
pub trait Process {
    fn pid(&self) -> Pid;
    /// The run-time address of the executable's entry point, given its link-time address.
    fn entry(&self, linked: u64) -> Result<u64>;
    /// Runs until the next event, passing the program's own signals on to it.
    fn resume(&mut self) -> Result<Event>;
    fn step(&mut self) -> Result<Event>;
    /// Makes the next `resume` or `step` begin at an address.
    fn jump(&mut self, address: u64) -> Result<()>;
    fn register(&self, register: Register) -> Option<u128>;
    fn thread_pointer(&self) -> Option<u64>;
}

/// A process and its breakpoints, which are named by link-time addresses.
pub struct Debuggee {
    pub process: Box<dyn Process>,
    /// What loading has added to link-time addresses.
    pub bias: u64,
    pub memory: File,
    target: &'static Target,
    /// The code that each breakpoint covers.
    covered: FxHashMap<u64, Vec<u8>>,
    stopped_at: Option<u64>,
}

impl Launch<'_> {
    fn prepare(&self, command: &mut Command) -> Result<()> {
        let open = |path: &Path| File::open(path).with_context(|| format!("cannot read {}", path.display()));
        let input = self.input.map(open).transpose()?.map_or_else(Stdio::null, Stdio::from);
        command.args(self.arguments).envs(self.environment.iter().cloned());
        command.stdin(input).stdout(self.output.try_clone()?).stderr(Stdio::null());
        Ok(())
    }
}

/// Every build sees the same `argv[0]`.
const PROGRAM_NAME: &str = "program";

impl Debuggee {
    pub fn start(launch: &Launch, target: &'static Target, entry: u64) -> Result<Self> {
        let process: Box<dyn Process> = match &target.stub {
            Some(registers) => Box::new(qemu::Emulated::start(launch, target, registers)?),
            #[cfg(target_arch = "x86_64")]
            None => Box::new(ptrace::Traced::start(launch)?),
            #[cfg(not(target_arch = "x86_64"))]
            None => anyhow::bail!("checking programs for {} takes an x86-64 host", target.triple),
        };
        let (bias, memory) = (process.entry(entry)?.wrapping_sub(entry), memory_of(process.pid())?);
        Ok(Debuggee { process, bias, memory, target, covered: FxHashMap::default(), stopped_at: None })
    }

    pub fn insert(&mut self, address: u64) -> Result<()> {
        let (mut code, mut word) = (Vec::new(), self.target.breakpoint.to_vec());
        while code.is_empty() || (self.target.continues)(&word) {
            let next = address + self.bias + code.len() as u64;
            self.memory.read_exact_at(&mut word, next).context("a line's address is not in the program")?;
            code.extend(&word);
        }
        self.cover(address, code.len())?;
        self.covered.insert(address, code);
        Ok(())
    }

    fn cover(&self, address: u64, length: usize) -> Result<()> {
        let breakpoints = self.target.breakpoint.repeat(length / self.target.breakpoint.len());
        Ok(self.memory.write_all_at(&breakpoints, address + self.bias)?)
    }

    pub fn remove(&mut self, address: u64) -> Result<()> {
        match self.covered.remove(&address) {
            Some(code) => Ok(self.memory.write_all_at(&code, address + self.bias)?),
            None => Ok(()),
        }
    }

    /// Runs to the next breakpoint, or to the end.
    pub fn advance(&mut self) -> Result<Result<u64, Ending>> {
        if let Some(address) = self.stopped_at.take() {
            self.process.jump(address + self.bias)?;
            if let Some(code) = self.covered.get(&address) {
                self.memory.write_all_at(code, address + self.bias)?;
                if let Event::Ended(ending) = self.process.step()? {
                    return Ok(Err(ending));
                }
                self.cover(address, code.len())?;
            }
        }
        loop {
            match self.process.resume()? {
                Event::Ended(ending) => return Ok(Err(ending)),
                Event::Forked(child) => self.release(child)?,
                Event::Trapped(counter) => {
                    let address = counter.wrapping_sub(self.bias + self.target.breakpoint_overshoot);
                    if !self.covered.contains_key(&address) {
                        return Ok(Err(Ending::Signalled(nix::libc::SIGTRAP)));
                    }
                    self.stopped_at = Some(address);
                    return Ok(Ok(address));
                }
            }
        }
    }

    /// Lets a child run on without breakpoints, as gdb does.
    fn release(&self, child: Pid) -> Result<()> {
        let memory = memory_of(child)?;
        for (address, code) in &self.covered {
            memory.write_all_at(code, address + self.bias)?;
        }
        Ok(nix::sys::ptrace::detach(child, None)?)
    }
}

fn memory_of(pid: Pid) -> Result<File> {
    File::options().read(true).write(true).open(format!("/proc/{pid}/mem")).context("cannot open the program's memory")
}

impl std::fmt::Display for Ending {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Ending::Exited(status) => write!(out, "exit status {status}"),
            Ending::Signalled(signal) => write!(out, "signal {signal}"),
        }
    }
}
