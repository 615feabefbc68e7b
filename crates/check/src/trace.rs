//! Runs one build, and records what the debugger shows at the first hits of chosen addresses.

use std::collections::BTreeSet;
use std::io::{Read, Seek};

use anyhow::Result;
use indicatif::ProgressBar;
use rustc_hash::FxHashMap;

use crate::build::{Builder, Built};
use crate::inspect::{Focus, Hit, Inspector, Moment};
use crate::patience::{is_interrupted, supervise};
use crate::process::{Address, Debuggee, Ending, Launch, Stop, Task};

/// The bytes that fill undefined memory in successive runs. The first two differ in every bit.
const FILLS: [u8; 4] = [0x00, 0xff, 0xa5, 0x5a];
/// How often other tasks may run into a breakpoint before the wait for its own task is given up.
const MOST_STRAY_HITS: usize = 5000;

/// A breakpoint with all its addresses, or, with none, the wait for a crash.
pub struct Probe<'f> {
    pub addresses: Vec<Address>,
    pub focus: &'f Focus,
    /// Whose hits count, or `None` for everyone's.
    pub task: Option<&'f Task>,
    pub keep: Keep,
    /// After how many hits to remove it.
    pub limit: usize,
}

/// Which hits to record.
#[derive(Clone, Copy)]
pub enum Keep {
    First(usize),
    Last,
    /// None: the point is to learn which tasks come by.
    Tasks,
}

/// The hits of one probe.
#[derive(Clone, Default)]
pub struct Stream<'p> {
    pub hits: Vec<Hit<'p>>,
    /// How often each of its addresses was hit.
    pub counts: FxHashMap<Address, usize>,
    pub count: usize,
    /// Whether it was removed, so that there may have been more hits.
    pub cut_short: bool,
    /// Whether it was given up before its limit, so that it says nothing of the hits that it lacks.
    pub is_abandoned: bool,
    /// Those whose hits were counted.
    pub tasks: BTreeSet<Task>,
    stray_hits: usize,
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

#[derive(Clone, Copy)]
pub struct Run<'p, 'b> {
    pub built: &'p Built<'p>,
    pub builder: &'b Builder<'b>,
    /// The number of this run, which decides all that C leaves undefined.
    pub variation: usize,
    pub to_the_end: bool,
}

impl<'p> Run<'p, '_> {
    /// After an interrupt, a run of a tested build gives the hits that it has.
    pub fn trace(self, probes: &[Probe], progress: &ProgressBar) -> Result<Trace<'p>> {
        let mut output = tempfile::tempfile()?;
        let (build, args) = (self.built.build, self.builder.args);
        let _installed = build.install()?;
        let (program, name, arguments) = build.command(args);
        let launch = Launch {
            program,
            name,
            emulator: args.emulator.as_deref(),
            arguments,
            environment: self.environment(),
            input: args.stdin.as_deref(),
            output: &output,
            errors: None,
            randomise: self.variation >= 2,
        };
        let armed = probes.iter().flat_map(|probe| probe.addresses.iter().copied()).collect();
        let mut debuggee = Debuggee::start(&launch, &self.built.modules, armed)?;
        let (threads, mut streams) = (debuggee.tracer.threads(), vec![Stream::default(); probes.len()]);
        let record = || self.record(&mut debuggee, probes, &mut streams, progress);
        let ending = match supervise("the program", args.timeout, || threads.kill(), record) {
            Err(_) if is_interrupted() && !build.is_reference => {
                streams.iter_mut().for_each(|stream| stream.is_abandoned |= !stream.cut_short);
                None
            }
            ending => ending?,
        };
        drop(debuggee);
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
        debuggee: &mut Debuggee<'p>,
        probes: &[Probe],
        streams: &mut [Stream<'p>],
        progress: &ProgressBar,
    ) -> Result<Option<Ending>> {
        let mut waiting: FxHashMap<Address, Vec<usize>> = FxHashMap::default();
        for (number, probe) in probes.iter().enumerate() {
            probe.addresses.iter().for_each(|&address| waiting.entry(address).or_default().push(number));
        }
        let awaits_crash = |probe: &Probe| probe.focus.moment == Moment::Crash && probe.addresses.is_empty();
        let mut crash = probes.iter().position(awaits_crash);
        let (Built { build, modules }, Builder { args, forced_tail_callers, .. }) = (self.built, self.builder);
        debuggee.holds_all = probes.iter().any(|probe| matches!(probe.keep, Keep::Tasks));
        let mut inspector = Inspector::new(modules, args.frames.get(), build.is_reference, forced_tail_callers);
        let (mut last_fault, mut watchers) = (None, Vec::new());
        while self.to_the_end || crash.is_some() || !debuggee.armed.is_empty() {
            match debuggee.advance(&std::mem::take(&mut watchers))? {
                Stop::Ended(ending) => return Ok(Some(ending)),
                Stop::Fault => last_fault = crash.and_then(|crash| inspector.hit(debuggee, probes[crash].focus)),
                Stop::Crashed => {
                    if let Some((hit, crash)) = last_fault.take().and_then(|hit| Some((hit, crash.take()?))) {
                        streams[crash] = Stream { hits: vec![hit], count: 1, ..Stream::default() };
                    }
                }
                Stop::Breakpoint(address) => {
                    progress.inc(1);
                    let task = debuggee.task().clone();
                    for number in waiting[&address].clone() {
                        let (probe, stream) = (&probes[number], &mut streams[number]);
                        stream.add(probe, address, &task, || inspector.hit(debuggee, probe.focus));
                        for address in probe.addresses.iter().filter(|_| stream.cut_short || stream.is_abandoned) {
                            let others = waiting.entry(*address).or_default();
                            others.retain(|&other| other != number);
                            if others.is_empty() {
                                debuggee.armed.remove(address);
                            }
                        }
                    }
                    watchers.extend(waiting[&address].iter().filter_map(|&number| probes[number].task));
                }
            }
        }
        Ok(None)
    }
}

impl<'p> Stream<'p> {
    fn add(&mut self, probe: &Probe, address: Address, task: &Task, inspect: impl FnOnce() -> Option<Hit<'p>>) {
        if probe.task.is_some_and(|own| own != task) {
            self.stray_hits += 1;
            self.is_abandoned = self.stray_hits > MOST_STRAY_HITS;
            return;
        }
        match probe.keep {
            Keep::First(most) if self.count < most => self.hits.extend(inspect()),
            Keep::First(_) | Keep::Tasks => {}
            Keep::Last => self.hits = Vec::from_iter(inspect()),
        }
        self.count += 1;
        *self.counts.entry(address).or_default() += 1;
        self.cut_short = self.count == probe.limit;
        if !self.tasks.contains(task) {
            self.tasks.insert(task.clone());
        }
    }

    /// What two runs of the reference agree on. There is nothing if they took different paths to the line.
    pub fn common(mut self, other: &Stream) -> Option<Self> {
        if self.count != other.count || self.is_abandoned || other.is_abandoned {
            return None;
        }
        for (hit, other) in self.hits.iter_mut().zip(&other.hits) {
            if !hit.frames.iter().map(|frame| frame.site()).eq(other.frames.iter().map(|frame| frame.site())) {
                return None;
            }
            hit.keep_common(other);
        }
        Some(self)
    }
}
