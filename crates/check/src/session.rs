//! The runs that a check is made of.
//!
//! Two runs of the reference give the truth, and one run of each tested build is held against it. Only lines that
//! then look wrong cost more: further runs of the reference try to unsettle their truth, and what survives is
//! followed through many more hits, in case the tested build merely stopped at others.

use anyhow::{Context, Result};
use indicatif::ProgressBar;

use crate::Args;
use crate::build::{Builder, Executable};
use crate::dwarf::Program;
use crate::judge::{is_suspect, judge_closely, judge_in_order};
use crate::parallel::try_map;
use crate::report::{CompilerReport, LineReport};
use crate::target::Target;
use crate::trace::{Outcome, Probe, Run, Stream, Trace};
use crate::watch::Watch;

/// How many more pairs of runs must agree before a value is called wrong.
const CONFIRMING_ROUNDS: usize = 4;
/// How many hits a run may spend on suspect lines, and the range of each one's share, as a multiple of `--hits`.
const DEEP_HITS: usize = 500_000;
const DEEP_FACTOR: (usize, usize) = (10, 100);

pub struct Built<'p> {
    executable: &'p Executable,
    pub program: Program<'p>,
}

impl<'p> Built<'p> {
    pub fn read(executables: &'p [Executable], target: &'static Target) -> Result<Vec<Self>> {
        try_map(executables, |executable| {
            let program = Program::read(&executable.image, target);
            Ok(Built {
                executable,
                program: program.with_context(|| format!("reading the build by {}", executable.title))?,
            })
        })
    }
}

pub struct Session<'p> {
    pub args: &'p Args,
    pub builder: &'p Builder<'p>,
    pub references: &'p [Built<'p>],
    pub tested: &'p [Built<'p>],
    pub watches: &'p [Watch],
    pub progress: &'p ProgressBar,
}

pub struct Verdicts {
    pub compilers: Vec<CompilerReport>,
    /// Lines that runs of the reference reach in different ways.
    pub unsteady_lines: usize,
    pub reference: Option<Outcome>,
}

/// For each probe, what all runs so far agree on.
type Truths<'p> = Vec<Option<Stream<'p>>>;

impl<'p> Session<'p> {
    pub fn check(&self) -> Result<Verdicts> {
        let everywhere: Vec<&Watch> = self.watches.iter().collect();
        self.progress.set_message("running the reference");
        let (mut truths, outcome) =
            self.run_references(self.references, 0, true, |program| self.probes(program, &everywhere))?;
        self.progress.set_message("running the tested builds");
        let traces =
            try_map(self.tested, |built| self.run(built, None, true, &self.probes(&built.program, &everywhere)))?;

        let mut suspects = self.suspects(0..self.watches.len(), &truths, &traces);
        for round in 1..=CONFIRMING_ROUNDS {
            if suspects.is_empty() {
                break;
            }
            self.progress.set_message(format!("confirming {} suspect lines", suspects.len()));
            let watches = self.watches_at(&suspects);
            let executables = self.builder.link_references(round)?;
            let references = &Built::read(&executables, self.builder.target)?;
            let (again, _) = self.run_references(references, round, false, |program| self.probes(program, &watches))?;
            for (&line, again) in suspects.iter().zip(again) {
                truths[line] = truths[line].take().zip(again).and_then(|(truth, again)| truth.common(&again));
            }
            suspects = self.suspects(suspects.into_iter(), &truths, &traces);
        }
        self.progress.set_message(format!("following {} suspect lines", suspects.len()));
        let close = self.look_closely(&suspects, &mut truths, &traces)?;

        let compilers = self.tested.iter().zip(&traces).zip(close).map(|((built, trace), mut close)| {
            let lines = self.watches.iter().enumerate().filter_map(|(line, watch)| {
                let truth = truths[line].as_ref()?;
                let closely = suspects.binary_search(&line).ok().and_then(|position| close[position].take());
                Some(closely.unwrap_or_else(|| judge_in_order(watch, truth, &trace.streams[line])))
            });
            let misbehaviour = outcome.as_ref().zip(trace.outcome.as_ref()).and_then(misbehaviour);
            CompilerReport::new(built.executable.title.clone(), lines, misbehaviour)
        });
        let unsteady_lines = truths.iter().filter(|truth| truth.is_none()).count();
        Ok(Verdicts { compilers: compilers.collect(), unsteady_lines, reference: outcome })
    }

    fn suspects(&self, lines: impl Iterator<Item = usize>, truths: &Truths<'p>, traces: &[Trace<'p>]) -> Vec<usize> {
        let suspect = |line: usize, truth| traces.iter().any(|trace| is_suspect(truth, &trace.streams[line]));
        lines.filter(|&line| truths[line].as_ref().is_some_and(|truth| suspect(line, truth))).collect()
    }

    fn watches_at(&self, lines: &[usize]) -> Vec<&'p Watch> {
        lines.iter().map(|&line| &self.watches[line]).collect()
    }

    /// For each tested build, its report on each suspect line that is suspect in that build.
    fn look_closely(
        &self,
        suspects: &[usize],
        truths: &mut Truths<'p>,
        traces: &[Trace<'p>],
    ) -> Result<Vec<Vec<Option<LineReport>>>> {
        if suspects.is_empty() {
            return Ok(traces.iter().map(|_| Vec::new()).collect());
        }
        let (hits, watches) = (self.args.hits.get(), self.watches_at(suspects));
        let stops: Vec<usize> = watches.iter().map(|w| 1 + w.other_stops(&self.references[0].program).len()).collect();
        let (least, most) = (hits.saturating_mul(DEEP_FACTOR.0), hits.saturating_mul(DEEP_FACTOR.1));
        let depth = (DEEP_HITS / stops.iter().sum::<usize>()).clamp(least, most);
        let (deep, _) = self.run_references(self.references, 0, false, |program| {
            let each_line = watches.iter().zip(&stops).flat_map(|(watch, &stops)| {
                let others = watch.other_stops(program).into_iter().map(|stop| vec![stop]);
                let all =
                    [program.breakpoints(&watch.place)].into_iter().chain(others).chain(std::iter::repeat(Vec::new()));
                all.take(stops).map(|addresses| Probe { addresses, focus: &watch.focus, record: depth, limit: depth })
            });
            each_line.collect()
        })?;
        let mut deep = deep.into_iter();
        let mut streams = Vec::new();
        for (&line, &stops) in suspects.iter().zip(&stops) {
            let all: Truths = deep.by_ref().take(stops).collect();
            let mut all: Option<Vec<Stream>> = all.into_iter().collect();
            match all.as_mut().zip(truths[line].as_ref()) {
                Some((all, truth)) => {
                    all[0].hits.iter_mut().zip(&truth.hits).for_each(|(hit, sure)| hit.clone_from(sure))
                }
                None => truths[line] = None,
            }
            streams.push(all);
        }

        let mut reports = Vec::new();
        for (built, trace) in self.tested.iter().zip(traces) {
            let mut probes = self.probes(&built.program, &watches);
            probes.iter_mut().for_each(|probe| probe.limit = depth);
            let shown = self.run(built, None, false, &probes)?.streams;
            reports.push(try_map(&Vec::from_iter(0..suspects.len()), |&position| {
                let line = suspects[position];
                let suspect = truths[line].as_ref().is_some_and(|truth| is_suspect(truth, &trace.streams[line]));
                let streams = streams[position].as_ref().filter(|_| suspect);
                Ok(streams.map(|streams| judge_closely(watches[position], streams, hits, &shown[position])))
            })?);
        }
        Ok(reports)
    }

    /// Breakpoints on lines, which count one hit more than they record to learn whether there are more.
    fn probes(&self, program: &Program, watches: &[&'p Watch]) -> Vec<Probe<'p>> {
        let (record, limit) = (self.args.hits.get(), self.args.hits.get().saturating_add(1));
        let probe = |watch: &&'p Watch| Probe {
            addresses: program.breakpoints(&watch.place),
            focus: &watch.focus,
            record,
            limit,
        };
        watches.iter().map(probe).collect()
    }

    /// Runs each layout of the reference once, and keeps what they agree on.
    fn run_references<'r>(
        &self,
        references: &'r [Built<'r>],
        round: usize,
        to_the_end: bool,
        probes: impl Fn(&Program) -> Vec<Probe<'p>> + Sync,
    ) -> Result<(Truths<'r>, Option<Outcome>)> {
        let mut traces = try_map(&[0, 1], |&layout| {
            let built = &references[layout];
            self.run(built, Some(2 * round + layout), to_the_end, &probes(&built.program))
        })?;
        let (second, first) = (traces.swap_remove(1), traces.swap_remove(0));
        let truths = first.streams.into_iter().zip(second.streams).map(|(first, second)| first.common(&second));
        Ok((truths.collect(), first.outcome.filter(|outcome| Some(outcome) == second.outcome.as_ref())))
    }

    fn run<'r>(
        &self,
        built: &'r Built<'r>,
        variation: Option<usize>,
        to_the_end: bool,
        probes: &[Probe],
    ) -> Result<Trace<'r>> {
        let run = Run { executable: &built.executable.path, program: &built.program, variation, to_the_end };
        let build = if variation.is_some() { "the reference" } else { "the" };
        let context = || format!("running {build} build by {}", built.executable.title);
        run.trace(probes, self.args, self.progress).with_context(context)
    }
}

fn misbehaviour((expected, found): (&Outcome, &Outcome)) -> Option<String> {
    if expected.ending != found.ending {
        return Some(format!("the program ends with {}, and the reference with {}", found.ending, expected.ending));
    }
    let same = expected.output.iter().zip(&found.output).take_while(|(expected, found)| expected == found);
    let line = 1 + same.filter(|(byte, _)| **byte == b'\n').count();
    (expected.output != found.output)
        .then(|| format!("the program's output differs from the reference's at line {line}"))
}
