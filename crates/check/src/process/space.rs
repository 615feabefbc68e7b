//! The memory of one process: which modules are where, and the code that breakpoints have replaced.

use std::cell::RefCell;
use std::ffi::OsStr;
use std::fs::File;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use nix::unistd::Pid;
use object::{Object, ObjectSymbol};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::dwarf::{Program, extent};
use crate::target::Target;

/// An executable or a shared library that the check has built.
pub struct Module<'p> {
    /// Where it is while it runs.
    pub path: &'p Path,
    pub program: Program<'p>,
}

/// A link-time address in a module.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    pub module: usize,
    pub linked: u64,
}

pub struct Space {
    pub memory: File,
    /// For each module that is loaded, what loading has added to its addresses.
    pub biases: Vec<Option<u64>>,
    /// The dynamic linker passes this address whenever it has loaded or unloaded libraries.
    pub(super) loader_hook: Option<u64>,
    process: Pid,
    target: &'static Target,
    /// The code under each breakpoint. It stays after removal, since another thread may have run into it already.
    originals: FxHashMap<u64, Vec<u8>>,
    /// The addresses that each file spans, as last read.
    files: RefCell<Vec<(Range<u64>, PathBuf)>>,
}

impl Space {
    pub(super) fn new(process: Pid, target: &'static Target, modules: usize) -> Result<Space> {
        let memory = File::options().read(true).write(true).open(format!("/proc/{process}/mem"));
        let (memory, biases) = (memory.context("cannot open the program's memory")?, vec![None; modules]);
        let (originals, files) = Default::default();
        Ok(Space { memory, biases, loader_hook: None, process, target, originals, files })
    }

    /// A child inherits the breakpoints.
    pub(super) fn forked(&self, child: Pid) -> Result<Space> {
        let (biases, originals) = (self.biases.clone(), self.originals.clone());
        Ok(Space { biases, originals, loader_hook: self.loader_hook, ..Space::new(child, self.target, 0)? })
    }

    pub(super) fn has_modules(&self) -> bool {
        self.biases.iter().any(Option::is_some)
    }

    /// Finds the modules that have come or gone, and puts breakpoints into the new ones.
    pub(super) fn find_modules(&mut self, modules: &[Module], armed: &FxHashSet<Address>) -> Result<()> {
        self.read_maps();
        for (number, module) in modules.iter().enumerate() {
            let extent = &module.program.extent;
            let start = self.files.get_mut().iter().find(|(_, path)| path == module.path).map(|(range, _)| range.start);
            // qemu maps a static program at its own addresses.
            let bias = if self.target.is_emulated() { Some(0) } else { start.map(|start| start - extent.start) };
            let before = std::mem::replace(&mut self.biases[number], bias);
            if let Some(before) = before.filter(|_| before != bias) {
                self.originals.retain(|address, _| !extent.contains(&address.wrapping_sub(before)));
            }
            if let Some(bias) = bias.filter(|_| before != bias) {
                armed.iter().filter(|it| it.module == number).try_for_each(|it| self.insert(it.linked + bias))?;
            }
        }
        Ok(())
    }

    /// Call this when the process has just begun a program. A static one has no dynamic linker.
    pub(super) fn hook_loader(&mut self, program_counter: u64) -> Result<()> {
        let Some((start, path)) = self.file_at(program_counter) else { return Ok(()) };
        let image = std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let elf = object::File::parse(&*image)?;
        let hook =
            elf.dynamic_symbols().find(|symbol| symbol.name() == Ok("_dl_debug_state") && symbol.is_definition());
        self.loader_hook = hook.map(|symbol| symbol.address() + start - extent(&elf).start);
        self.loader_hook.into_iter().try_for_each(|hook| self.insert(hook))
    }

    /// The module that a run-time address is in.
    pub fn address(&self, modules: &[Module], address: u64) -> Option<Address> {
        self.biases.iter().zip(modules).enumerate().find_map(|(number, (bias, module))| {
            let linked = address.wrapping_sub((*bias)?);
            module.program.extent.contains(&linked).then_some(Address { module: number, linked })
        })
    }

    /// The file that is mapped at an address, and where it starts.
    pub fn file_at(&self, address: u64) -> Option<(u64, PathBuf)> {
        let find = || {
            let files = self.files.borrow();
            files.iter().find(|(range, _)| range.contains(&address)).map(|(range, path)| (range.start, path.clone()))
        };
        find().or_else(|| {
            self.read_maps();
            find()
        })
    }

    pub fn mapped_files(process: Pid) -> Vec<(Range<u64>, PathBuf)> {
        let mut files: Vec<(Range<u64>, PathBuf)> = Vec::new();
        // A process that has just been killed has none.
        let maps = std::fs::read(format!("/proc/{process}/maps")).unwrap_or_default();
        for (range, path) in maps.split(|&byte| byte == b'\n').filter_map(mapping) {
            match files.last_mut() {
                Some((known, last)) if last == path => known.end = range.end,
                _ => files.push((range, path.to_owned())),
            }
        }
        files
    }

    fn read_maps(&self) {
        self.files.replace(Space::mapped_files(self.process));
    }

    fn insert(&mut self, address: u64) -> Result<()> {
        let (mut code, mut word) = (Vec::new(), self.target.breakpoint.to_vec());
        while code.is_empty() || (self.target.continues)(&word) {
            let next = address + code.len() as u64;
            self.memory.read_exact_at(&mut word, next).context("a line's address is not in the program")?;
            code.extend(&word);
        }
        self.originals.insert(address, code);
        self.cover(address);
        Ok(())
    }

    /// Whether a signal at an address comes from a breakpoint.
    pub(super) fn is_breakpoint(&self, address: u64, signal: i32) -> bool {
        let is_covered = || {
            let mut word = self.target.breakpoint.to_vec();
            self.memory.read_exact_at(&mut word, address).is_ok() && word == self.target.breakpoint
        };
        // Where breakpoints are faults, the code under one that is gone may fault too.
        self.originals.contains_key(&address) && (signal == nix::libc::SIGTRAP || is_covered())
    }

    pub(super) fn cover(&self, address: u64) {
        let breakpoint = self.target.breakpoint;
        self.write(address, &breakpoint.repeat(self.originals[&address].len() / breakpoint.len()));
    }

    pub(super) fn uncover(&self, address: u64) {
        self.write(address, &self.originals[&address]);
    }

    fn write(&self, address: u64, code: &[u8]) {
        // The address has been read before, so this fails only if the process is dying. Its end is reported next.
        let _ = self.memory.write_all_at(code, address);
    }
}

/// A line of `/proc/PID/maps` that names a file.
fn mapping(line: &[u8]) -> Option<(Range<u64>, &Path)> {
    let (fields, path) = line.split_at(line.iter().position(|&byte| byte == b'/')?);
    let (start, end) = str::from_utf8(fields).ok()?.split(' ').next()?.split_once('-')?;
    let [start, end] = [start, end].map(|number| u64::from_str_radix(number, 16).ok());
    Some((start?..end?, Path::new(OsStr::from_bytes(path))))
}
