//! The runs that a check is made of.
//!
//! Two runs of the reference give the truth, and one run of each tested build is held against it. Only lines that
//! then look wrong cost more: further runs of the reference try to unsettle their truth, and what survives is
//! followed through many more hits, in case the tested build merely stopped at others.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use indicatif::ProgressBar;

use crate::Args;
use crate::build::{Builder, Executable};
use crate::dwarf::Program;
use crate::judge::{is_suspect, judge_closely, judge_in_order};
use crate::parallel::try_map;
use crate::report::{CompilerReport, LineReport};
use crate::target::Target;
use crate::trace::{Outcome, Probe, Role, Run, Stream, Trace};
use crate::watch::Watch;

/// How many more pairs of runs must agree before a value is called wrong.
const CONFIRMING_ROUNDS: usize = 4;
/// How many hits a run may spend on suspect lines, and the range of each one's share, as a multiple of `--hits`.
const DEEP_HITS: usize = 500_000;
const DEEP_FACTORS: [usize; 2] = [10, 100];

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

/// The first `depth` hits of each stop of some lines, in the reference.
struct Followed<'p> {
    depth: usize,
    streams: BTreeMap<usize, Vec<Stream<'p>>>,
}

/// The first hits of every line.
struct Evidence<'p> {
    truths: Truths<'p>,
    /// What the reference does, if it does the same every time.
    outcome: Option<Outcome>,
    /// One for each tested build.
    traces: Vec<Trace<'p>>,
}

impl Evidence<'_> {
    fn is_suspect(&self, line: usize, trace: &Trace) -> bool {
        self.truths[line].as_ref().is_some_and(|truth| is_suspect(truth, &trace.streams[line]))
    }

    /// The lines that are suspect in any tested build.
    fn suspects(&self) -> Vec<usize> {
        (0..self.truths.len()).filter(|&line| self.traces.iter().any(|trace| self.is_suspect(line, trace))).collect()
    }

    fn misbehaviour(&self, trace: &Trace) -> Option<String> {
        self.outcome.as_ref().zip(trace.outcome.as_ref()).and_then(misbehaviour)
    }

    fn unsteady_lines(&self) -> usize {
        self.truths.iter().filter(|truth| truth.is_none()).count()
    }
}

impl<'p> Session<'p> {
    pub fn check(&self) -> Result<Verdicts> {
        let mut evidence = self.survey()?;
        for round in 1..=CONFIRMING_ROUNDS {
            self.confirm(&mut evidence, round)?;
        }
        let suspects = evidence.suspects();
        let followed = self.follow(&mut evidence, &suspects)?;
        let mut compilers = Vec::new();
        for (built, trace) in self.tested.iter().zip(&evidence.traces) {
            let own: Vec<usize> = suspects.iter().copied().filter(|&line| evidence.is_suspect(line, trace)).collect();
            let mut closely = self.judge_suspects(built, &own, &followed)?;
            let lines = self.watches.iter().enumerate().filter_map(|(line, watch)| {
                let truth = evidence.truths[line].as_ref()?;
                Some(closely.remove(&line).unwrap_or_else(|| judge_in_order(watch, truth, &trace.streams[line])))
            });
            compilers.push(CompilerReport::new(built.executable.title.clone(), lines, evidence.misbehaviour(trace)));
        }
        Ok(Verdicts { compilers, unsteady_lines: evidence.unsteady_lines(), reference: evidence.outcome })
    }

    fn survey(&self) -> Result<Evidence<'p>> {
        let lines: Vec<usize> = (0..self.watches.len()).collect();
        self.progress.set_message("running the reference");
        let (truths, outcome) =
            self.run_references(self.references, 0, true, |program| self.probes(program, &lines))?;
        self.progress.set_message("running the tested builds");
        let trace = |built: &'p Built<'p>| self.run(built, Role::Tested, 0, true, &self.probes(&built.program, &lines));
        Ok(Evidence { truths, outcome, traces: try_map(self.tested, trace)? })
    }

    /// Gives whatever looks wrong another chance to prove indeterminate.
    fn confirm(&self, evidence: &mut Evidence<'p>, round: usize) -> Result<()> {
        let suspects = evidence.suspects();
        let misbehaves = evidence.traces.iter().any(|trace| evidence.misbehaviour(trace).is_some());
        if suspects.is_empty() && !misbehaves {
            return Ok(());
        }
        self.progress.set_message(format!("confirming {} suspect lines", suspects.len()));
        let executables = self.builder.link_references(round)?;
        let references = &Built::read(&executables, self.builder.target)?;
        let (truths, outcome) =
            self.run_references(references, round, misbehaves, |program| self.probes(program, &suspects))?;
        evidence.outcome.take_if(|known| misbehaves && outcome.as_ref() != Some(known));
        for (&line, again) in suspects.iter().zip(truths) {
            let truth = &mut evidence.truths[line];
            *truth = truth.take().zip(again).and_then(|(truth, again)| truth.common(&again));
        }
        // In a program that follows its addresses, it may be the tested run that was the rare one.
        if evidence.unsteady_lines() > 0 {
            for (built, trace) in self.tested.iter().zip(&mut evidence.traces) {
                let again = self.run(built, Role::Tested, 2 * round, false, &self.probes(&built.program, &suspects))?;
                for (&line, again) in suspects.iter().zip(again.streams) {
                    if evidence.truths[line].as_ref().is_some_and(|truth| !is_suspect(truth, &again)) {
                        trace.streams[line] = again;
                    }
                }
            }
        }
        Ok(())
    }

    fn follow(&self, evidence: &mut Evidence<'p>, suspects: &[usize]) -> Result<Followed<'p>> {
        let mut followed = Followed { depth: 0, streams: BTreeMap::new() };
        if suspects.is_empty() {
            return Ok(followed);
        }
        self.progress.set_message(format!("following {} suspect lines", suspects.len()));
        let count = |&line: &usize| self.watches[line].stops(&self.references[0].program).len();
        let counts: Vec<usize> = suspects.iter().map(count).collect();
        let [least, most] = DEEP_FACTORS.map(|factor| self.args.hits.get().saturating_mul(factor));
        let depth = (DEEP_HITS / counts.iter().sum::<usize>()).clamp(least, most);
        let (truths, _) = self.run_references(self.references, 0, false, |program| {
            let probes = suspects.iter().zip(&counts).flat_map(|(&line, &count)| {
                let watch = &self.watches[line];
                let stops = watch.stops(program).into_iter().chain(std::iter::repeat(Vec::new())).take(count);
                stops.map(|addresses| Probe { addresses, focus: &watch.focus, record: depth, limit: depth })
            });
            probes.collect()
        })?;
        followed.depth = depth;
        let mut truths = truths.into_iter();
        for (&line, &count) in suspects.iter().zip(&counts) {
            let streams: Truths = truths.by_ref().take(count).collect();
            match streams.into_iter().collect::<Option<Vec<Stream>>>().zip(evidence.truths[line].as_ref()) {
                Some((mut streams, confirmed)) => {
                    streams[0].hits.iter_mut().zip(&confirmed.hits).for_each(|(hit, sure)| hit.clone_from(sure));
                    followed.streams.insert(line, streams);
                }
                None => evidence.truths[line] = None,
            }
        }
        Ok(followed)
    }

    fn judge_suspects(
        &self,
        built: &'p Built<'p>,
        lines: &[usize],
        followed: &Followed<'p>,
    ) -> Result<BTreeMap<usize, LineReport>> {
        if lines.is_empty() {
            return Ok(BTreeMap::new());
        }
        let mut probes = self.probes(&built.program, lines);
        probes.iter_mut().for_each(|probe| probe.limit = followed.depth);
        let streams = self.run(built, Role::Tested, 0, false, &probes)?.streams;
        let reports = try_map(&Vec::from_iter(lines.iter().zip(&streams)), |&(&line, shown)| {
            Ok((line, judge_closely(&self.watches[line], &followed.streams[&line], self.args.hits.get(), shown)))
        })?;
        Ok(reports.into_iter().collect())
    }

    /// Breakpoints on lines, which count one hit more than they record to learn whether there are more.
    fn probes(&self, program: &Program, lines: &[usize]) -> Vec<Probe<'p>> {
        let (record, limit) = (self.args.hits.get(), self.args.hits.get().saturating_add(1));
        let probe = |watch: &'p Watch| Probe {
            addresses: program.breakpoints(&watch.place),
            focus: &watch.focus,
            record,
            limit,
        };
        lines.iter().map(|&line| probe(&self.watches[line])).collect()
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
            self.run(built, Role::Reference, 2 * round + layout, to_the_end, &probes(&built.program))
        })?;
        let (second, first) = (traces.swap_remove(1), traces.swap_remove(0));
        let truths = first.streams.into_iter().zip(second.streams).map(|(first, second)| first.common(&second));
        Ok((truths.collect(), first.outcome.filter(|outcome| Some(outcome) == second.outcome.as_ref())))
    }

    fn run<'r>(
        &self,
        built: &'r Built<'r>,
        role: Role,
        variation: usize,
        to_the_end: bool,
        probes: &[Probe],
    ) -> Result<Trace<'r>> {
        let run = Run { executable: &built.executable.path, program: &built.program, role, variation, to_the_end };
        let build = if role == Role::Reference { "the reference" } else { "the" };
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
