//! Runs a command of the user's as it is, to see which compilers it starts and which files it loads.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io::{Read, Seek};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use nix::unistd::Pid;

use super::Invocation;
use crate::patience::supervise;
use crate::process::{Ending, Event, Launch};
use crate::target::Target;

/// How much of a failed command's output is shown.
const LAST_LINES: usize = 20;

pub struct Observed {
    pub ending: Ending,
    /// The end of what it printed.
    pub tail: String,
    pub compilations: Vec<Invocation>,
    /// Its programs and libraries.
    pub files: BTreeSet<PathBuf>,
}

pub fn observe(subject: &str, command: &[OsString], input: Option<&Path>, timeout: u64) -> Result<Observed> {
    let mut output = tempfile::tempfile()?;
    let launch = Launch {
        program: command[0].as_ref(),
        name: &command[0],
        emulator: None,
        arguments: &command[1..],
        environment: Vec::new(),
        input,
        output: &output,
        errors: Some(&output),
        randomise: true,
    };
    let mut tracer = launch.start(Target::named(None)?)?;
    let (threads, mut compilations) = (tracer.threads(), Vec::new());
    let follow = || {
        let (mut root, mut ending) = (None, None);
        while let Some((thread, event)) = tracer.next()? {
            match event {
                Event::Executed => compilations.extend(compilation(thread)),
                Event::Ended(end) if Some(thread) == root => ending = Some(end),
                _ => {}
            }
            root.get_or_insert(thread);
            // What the command leaves running, such as a compiler cache's server, would never end.
            if ending.is_some() {
                threads.kill();
            }
        }
        ending.context("the command has vanished")
    };
    let ending = supervise(subject, timeout, || threads.kill(), follow)?;
    let (files, mut printed) = (tracer.files(), Vec::new());
    output.rewind()?;
    output.read_to_end(&mut printed)?;
    let printed = String::from_utf8_lossy(&printed);
    let lines: Vec<&str> = printed.lines().collect();
    Ok(Observed { ending, tail: lines[lines.len().saturating_sub(LAST_LINES)..].join("\n"), compilations, files })
}

/// What a process has just begun to run, if that is a C or C++ compiler's driver.
fn compilation(process: Pid) -> Option<Invocation> {
    let line = std::fs::read(format!("/proc/{process}/cmdline")).ok()?;
    let words = line.strip_suffix(b"\0")?.split(|&byte| byte == 0).map(|word| OsStr::from_bytes(word).to_owned());
    let invocation = Invocation::new(std::fs::read_link(format!("/proc/{process}/cwd")).ok()?, words)?;
    // As in `x86_64-linux-gnu-gcc-12`, but not `gcc-ar`.
    let mut parts = invocation.program.file_name()?.to_str()?.rsplit('-');
    let name = parts.find(|part| !part.starts_with(|c: char| c.is_ascii_digit()))?;
    let is_driver = ["cc", "gcc", "clang", "c++", "g++", "clang++", "c99"].contains(&name);
    (is_driver && !invocation.has(&["-cc1", "-cc1as", "-E", "-S", "-M", "-MM", "-fsyntax-only"])).then_some(invocation)
}
