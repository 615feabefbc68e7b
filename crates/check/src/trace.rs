//! Runs one build, and records what the debugger shows at the first hits of chosen addresses.

use std::io::{Read, Seek};
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Result, ensure};
use indicatif::ProgressBar;
use nix::sys::signal::{Signal, kill};
use rustc_hash::FxHashMap;

use crate::Args;
use crate::dwarf::Program;
use crate::inspect::{Focus, Hit, Inspector};
use crate::process::{Debuggee, Ending, Launch};

/// The bytes that fill undefined memory in successive runs. The first two differ in every bit.
const FILLS: [u8; 4] = [0x00, 0xff, 0xa5, 0x5a];

/// A breakpoint, with all its addresses.
pub struct Probe<'f> {
    pub addresses: Vec<u64>,
    pub focus: &'f Focus,
    /// How many hits to record.
    pub record: usize,
    /// After how many hits to remove it.
    pub limit: usize,
}

/// The hits of one probe.
#[derive(Clone, Default)]
pub struct Stream<'p> {
    pub hits: Vec<Hit<'p>>,
    /// How often each of its addresses was hit.
    pub counts: FxHashMap<u64, usize>,
    pub count: usize,
    /// Whether it was removed, so that there may have been more hits.
    pub cut_short: bool,
}

pub struct Trace<'p> {
    pub streams: Vec<Stream<'p>>,
    /// Absent if the run was abandoned once it had all its hits.
    pub outcome: Option<Outcome>,
}

#[derive(Clone, PartialEq)]
pub struct Outcome {
    pub ending: Ending,
    pub output: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Reference,
    Tested,
}

#[derive(Clone, Copy)]
pub struct Run<'p> {
    pub executable: &'p Path,
    pub program: &'p Program<'p>,
    pub role: Role,
    /// The number of this run, which decides all that C leaves undefined.
    pub variation: usize,
    pub to_the_end: bool,
}

impl<'p> Run<'p> {
    pub fn trace(self, probes: &[Probe], args: &Args, progress: &ProgressBar) -> Result<Trace<'p>> {
        let mut output = tempfile::tempfile()?;
        let launch = Launch {
            executable: self.executable,
            emulator: args.emulator.as_deref(),
            arguments: &args.arguments,
            environment: self.environment(),
            input: args.stdin.as_deref(),
            output: &output,
            randomise: self.variation >= 2,
        };
        let mut debuggee = Debuggee::start(&launch, self.program.target, self.program.entry)?;
        let (pid, patience) = (debuggee.process.pid(), Duration::from_secs(args.timeout));
        let (finished, finish) = mpsc::channel::<()>();
        let watchdog = std::thread::spawn(move || {
            finish.recv_timeout(patience) == Err(mpsc::RecvTimeoutError::Timeout) && kill(pid, Signal::SIGKILL).is_ok()
        });
        let recorded = self.record(&mut debuggee, probes, args.frames.get(), progress);
        drop(finished);
        let killed = watchdog.join().unwrap_or(false);
        ensure!(!killed, "the program was still running after {} s; --timeout sets the limit", args.timeout);
        let (streams, ending) = recorded?;
        let mut printed = Vec::new();
        output.rewind()?;
        output.read_to_end(&mut printed)?;
        Ok(Trace { streams, outcome: ending.map(|ending| Outcome { ending, output: printed }) })
    }

    fn environment(self) -> Vec<(&'static str, String)> {
        let variation = self.variation;
        vec![
            // The thread cache would hand back freed memory without filling it.
            ("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0".to_owned()),
            ("CANDOR_CHECK_FILL", FILLS[variation % FILLS.len()].to_string()),
            ("CANDOR_CHECK_SHIFT", (variation * variation * 0x1_1350).to_string()),
            // The stack begins below the environment.
            ("CANDOR_CHECK_PADDING", " ".repeat(variation * 0x170)),
        ]
    }

    fn record(
        self,
        debuggee: &mut Debuggee,
        probes: &[Probe],
        frames: usize,
        progress: &ProgressBar,
    ) -> Result<(Vec<Stream<'p>>, Option<Ending>)> {
        let mut armed: FxHashMap<u64, Vec<usize>> = FxHashMap::default();
        for (number, probe) in probes.iter().enumerate() {
            for &address in &probe.addresses {
                armed.entry(address).or_default().push(number);
            }
        }
        armed.keys().try_for_each(|&address| debuggee.insert(address))?;
        let mut inspector = Inspector::new(self.program, frames, self.role == Role::Reference, debuggee);
        let mut streams = vec![Stream::default(); probes.len()];
        while self.to_the_end || !armed.is_empty() {
            let address = match debuggee.advance()? {
                Ok(address) => address,
                Err(ending) => return Ok((streams, Some(ending))),
            };
            progress.inc(1);
            for number in armed[&address].clone() {
                let (probe, stream) = (&probes[number], &mut streams[number]);
                if stream.count < probe.record {
                    stream.hits.push(inspector.hit(debuggee, address, probe.focus));
                }
                stream.count += 1;
                *stream.counts.entry(address).or_default() += 1;
                stream.cut_short = stream.count == probe.limit;
                for address in probe.addresses.iter().filter(|_| stream.cut_short) {
                    let others = armed.entry(*address).or_default();
                    others.retain(|&other| other != number);
                    if others.is_empty() {
                        armed.remove(address);
                        debuggee.remove(*address)?;
                    }
                }
            }
        }
        Ok((streams, None))
    }
}

impl<'p> Stream<'p> {
    /// What two runs of the reference agree on. There is nothing if they took different paths to the line.
    pub fn common(mut self, other: &Stream) -> Option<Self> {
        if self.count != other.count {
            return None;
        }
        for (hit, other) in self.hits.iter_mut().zip(&other.hits) {
            if !hit.frames.iter().map(|frame| frame.site()).eq(other.frames.iter().map(|frame| frame.site())) {
                return None;
            }
            for (frame, other) in hit.frames.iter_mut().zip(&other.frames) {
                frame.variables.retain_mut(|(variable, value)| {
                    let Some((_, other)) = other.find(variable) else { return false };
                    if **value != *other {
                        *value = Arc::new(value.common(other));
                    }
                    value.own.known != 0
                });
            }
        }
        Some(self)
    }
}
