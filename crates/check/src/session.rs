//! The runs that a check is made of.
//!
//! Two runs of the reference give the truth, and one run of each tested build is held against it. Only lines that
//! then look wrong cost more: further runs of the reference try to unsettle their truth, and what survives is
//! followed through many more hits, in case the tested build merely stopped at others.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use indicatif::ProgressBar;

use crate::Args;
use crate::build::{Builder, Built};
use crate::inspect::Moment;
use crate::judge::{is_suspect, judge_closely, judge_in_order};
use crate::parallel::try_map;
use crate::patience::is_interrupted;
use crate::report::{CompilerReport, LineReport};
use crate::restless::Restless;
use crate::trace::{Keep, Outcome, Probe, Run, Stream, Trace};
use crate::watch::{Watch, arrivals};

/// How many more pairs of runs must agree before a value is called wrong.
const CONFIRMING_ROUNDS: usize = 4;
/// How many pairs of runs follow the suspect lines of a project. Two runs may measure the same time by chance.
const FOLLOWING_ROUNDS: usize = 3;
/// How many hits a run may spend on suspect lines, and the range of each one's share, as a multiple of `--hits`.
const DEEP_HITS: usize = 500_000;
const DEEP_FACTORS: [usize; 2] = [10, 100];
/// In how many tasks one line is judged, and among how many of its hits they are looked for, as a multiple of `--hits`.
const TASKS_PER_WATCH: usize = 4;
const CENSUS_FACTOR: usize = 10;
/// How often the line of a crash may have run before.
const MOST_HITS_BEFORE_CRASH: usize = 50_000;

pub struct Session<'p> {
    pub args: &'p Args,
    pub builder: &'p Builder<'p>,
    pub references: &'p [Built<'p>],
    pub tested: &'p [Built<'p>],
    pub watches: Vec<Watch>,
    pub progress: &'p ProgressBar,
}

/// For each watch, what all runs so far agree on.
type Truths<'p> = Vec<Option<Stream<'p>>>;

/// What the reference does.
#[derive(Default)]
pub struct Evidence<'p> {
    /// The first hits of every watch.
    truths: Truths<'p>,
    /// How it ends, if it does the same every time.
    pub outcome: Option<Outcome>,
    /// The first `depth` hits of each stop of some watches.
    followed: BTreeMap<usize, Vec<Stream<'p>>>,
    depth: usize,
    pub restless: Restless,
    /// Watches that looked wrong when an interrupt came.
    pub unconfirmed: usize,
}

/// For each tested build, its report on each watch.
pub type Verdicts = Vec<BTreeMap<usize, LineReport>>;

impl Evidence<'_> {
    fn is_suspect(&self, watch: usize, shown: &Stream) -> bool {
        self.truths[watch].as_ref().is_some_and(|truth| is_suspect(truth, shown))
    }

    /// The watches that are suspect in any of some runs.
    fn suspects(&self, traces: &[Trace]) -> Vec<usize> {
        let is_suspect = |&watch: &usize| traces.iter().any(|trace| self.is_suspect(watch, &trace.streams[watch]));
        (0..self.truths.len()).filter(is_suspect).collect()
    }

    fn misbehaviour(&self, trace: &Trace) -> Option<String> {
        self.outcome.as_ref().zip(trace.outcome.as_ref()).and_then(misbehaviour)
    }

    fn forget_restless(&mut self) {
        let streams = self.truths.iter_mut().flatten().chain(self.followed.values_mut().flatten());
        streams.for_each(|stream| self.restless.forget_in(stream));
    }

    /// How many watches the runs of the reference reach in different ways.
    pub fn unsteady(&self) -> usize {
        self.truths.iter().filter(|truth| truth.is_none()).count()
    }
}

impl<'p> Session<'p> {
    pub fn check(&mut self) -> Result<(Evidence<'p>, Vec<CompilerReport>)> {
        let mut evidence = self.survey()?;
        self.progress.set_message("running the tested builds");
        let all: Vec<usize> = (0..self.watches.len()).collect();
        let run = |built| self.run(built, 0, true, &self.probes(built, &all));
        let mut traces = self.each_run(self.tested, run)?;
        let mut verdicts = match self.settle(&mut evidence, &mut traces) {
            Err(_) if is_interrupted() => {
                evidence.unconfirmed = evidence.suspects(&traces).len();
                evidence.outcome = None;
                Verdicts::from_iter(traces.iter().map(|_| BTreeMap::new()))
            }
            verdicts => verdicts?,
        };
        let mut compilers = Vec::new();
        for ((built, trace), verdicts) in self.tested.iter().zip(&traces).zip(&mut verdicts) {
            for (watch, shown) in trace.streams.iter().enumerate() {
                if let Some(truth) = evidence.truths[watch].as_ref().filter(|truth| !is_suspect(truth, shown)) {
                    verdicts.extend(judge_in_order(&self.watches[watch], truth, shown).map(|report| (watch, report)));
                }
            }
            let reports = std::mem::take(verdicts);
            compilers.push(CompilerReport::new(built.build.title.clone(), reports, evidence.misbehaviour(trace)));
        }
        Ok((evidence, compilers))
    }

    fn survey(&mut self) -> Result<Evidence<'p>> {
        self.progress.set_message("running the reference");
        let all: Vec<usize> = (0..self.watches.len()).collect();
        let traces = self.run_layouts(self.references, 0, true, |built| self.probes(built, &all))?;
        let tasks: BTreeSet<_> = traces.iter().flat_map(|trace| &trace.streams).flat_map(|it| &it.tasks).collect();
        if tasks.len() > 1 && self.watches.iter().all(|watch| watch.task.is_none()) {
            self.assign_tasks(&all, &traces)?;
            return self.survey();
        }
        let (truths, outcome) = common(traces);
        Ok(Evidence { truths, outcome, ..Evidence::default() })
    }

    /// The hits of different threads and processes have no order among them, so each gets watches of its own.
    fn assign_tasks(&mut self, all: &[usize], earlier: &[Trace]) -> Result<()> {
        self.progress.set_message("finding which threads reach each line");
        let mut probes = self.probes(&self.references[0], all);
        for probe in &mut probes {
            (probe.keep, probe.limit) = (Keep::Tasks, self.args.hits.get().saturating_mul(CENSUS_FACTOR));
        }
        let census = self.run(&self.references[0], 0, true, &probes)?;
        let mut watches = Vec::new();
        for (number, watch) in self.watches.iter().enumerate() {
            let runs = earlier.iter().chain([&census]);
            let tasks: BTreeSet<_> = runs.flat_map(|trace| &trace.streams[number].tasks).collect();
            let own = |task: &Vec<u32>| Watch::for_task(watch, task.clone());
            watches.extend(tasks.iter().take(TASKS_PER_WATCH).copied().map(own));
            watches.extend(tasks.is_empty().then(|| watch.clone()));
        }
        self.watches = watches;
        Ok(())
    }

    /// Judges what looks wrong at first sight.
    fn settle(&self, evidence: &mut Evidence<'p>, traces: &mut [Trace<'p>]) -> Result<Verdicts> {
        for round in 1..=CONFIRMING_ROUNDS {
            self.confirm(evidence, traces, round)?;
        }
        let suspects = evidence.suspects(traces);
        self.follow(evidence, &suspects)?;
        let judge = |(built, trace): (&'p Built<'p>, &Trace)| {
            let own =
                Vec::from_iter(suspects.iter().copied().filter(|&it| evidence.is_suspect(it, &trace.streams[it])));
            self.judge_closely(built, &own, evidence)
        };
        self.tested.iter().zip(&*traces).map(judge).collect()
    }

    /// Gives whatever looks wrong another chance to prove indeterminate.
    fn confirm(&self, evidence: &mut Evidence<'p>, traces: &mut [Trace<'p>], round: usize) -> Result<()> {
        let suspects = evidence.suspects(traces);
        let misbehaves = traces.iter().any(|trace| evidence.misbehaviour(trace).is_some());
        if suspects.is_empty() && !misbehaves {
            return Ok(());
        }
        self.progress.set_message(format!("confirming {} suspect lines", suspects.len()));
        let builds = self.builder.link_references(round)?;
        let references = &Built::read(&builds, self.builder)?;
        let (truths, outcome) =
            common(self.run_layouts(references, round, misbehaves, |built| self.probes(built, &suspects))?);
        evidence.outcome.take_if(|known| misbehaves && outcome.as_ref() != Some(known));
        for (&watch, again) in suspects.iter().zip(truths) {
            evidence.restless.narrow(&mut evidence.truths[watch], again);
        }
        evidence.forget_restless();
        // In a program that follows its addresses or its threads' timing, it may be the tested run that was the rare one.
        if evidence.unsteady() > 0 || self.watches.iter().any(|watch| watch.task.is_some()) {
            for (built, trace) in self.tested.iter().zip(traces) {
                let again = self.run(built, 2 * round, false, &self.probes(built, &suspects))?;
                for (&watch, again) in suspects.iter().zip(again.streams) {
                    if evidence.truths[watch].is_some() && !again.is_abandoned && !evidence.is_suspect(watch, &again) {
                        trace.streams[watch] = again;
                    }
                }
            }
        }
        Ok(())
    }

    /// Records many more hits of some watches, at each of their stops.
    pub fn follow(&self, evidence: &mut Evidence<'p>, watches: &[usize]) -> Result<()> {
        let is_new = |watch: &usize| !evidence.followed.contains_key(watch) && evidence.truths[*watch].is_some();
        let is_crash = |&watch: &usize| self.watches[watch].focus.moment == Moment::Crash;
        let (crash, watches): (Vec<_>, Vec<_>) = watches.iter().copied().filter(is_new).partition(is_crash);
        crash.into_iter().try_for_each(|crash| self.follow_crash(evidence, crash))?;
        if watches.is_empty() {
            return Ok(());
        }
        self.progress.set_message(format!("following {} suspect lines", watches.len()));
        let count = |&watch: &usize| self.watches[watch].stops(&self.references[0].modules).len();
        let counts: Vec<usize> = watches.iter().map(count).collect();
        if evidence.depth == 0 {
            let [least, most] = DEEP_FACTORS.map(|factor| self.args.hits.get().saturating_mul(factor));
            evidence.depth = (DEEP_HITS / counts.iter().sum::<usize>()).clamp(least, most);
        }
        let (keep, limit) = (Keep::First(evidence.depth), evidence.depth);
        let probes = |built: &Built| {
            let probes = watches.iter().zip(&counts).flat_map(|(&watch, &count)| {
                let watch @ Watch { focus, task, .. } = &self.watches[watch];
                let stops = watch.stops(&built.modules).into_iter().chain(std::iter::repeat(Vec::new())).take(count);
                stops.map(move |addresses| Probe { addresses, focus, task: task.as_ref(), keep, limit })
            });
            probes.collect()
        };
        let run = || anyhow::Ok(common(self.run_layouts(self.references, 0, false, probes)?).0);
        let mut truths = run()?;
        for _ in 1..if self.args.is_project() { FOLLOWING_ROUNDS } else { 1 } {
            truths.iter_mut().zip(run()?).for_each(|(truth, again)| evidence.restless.narrow(truth, again));
        }
        let mut truths = truths.into_iter();
        for (&watch, &count) in watches.iter().zip(&counts) {
            let streams: Truths = truths.by_ref().take(count).collect();
            match streams.into_iter().collect::<Option<Vec<Stream>>>().zip(evidence.truths[watch].as_ref()) {
                Some((mut streams, confirmed)) => {
                    evidence.restless.learn(confirmed, &streams[0]);
                    streams[0].hits.iter_mut().zip(&confirmed.hits).for_each(|(hit, sure)| hit.clone_from(sure));
                    evidence.followed.insert(watch, streams);
                }
                None => evidence.truths[watch] = None,
            }
        }
        evidence.forget_restless();
        Ok(())
    }

    /// Forgets what the crashing line itself has changed: C does not say whether `*p++ = 0` faults before `p` moves.
    fn follow_crash(&self, evidence: &mut Evidence<'p>, watch: usize) -> Result<()> {
        let Some(mut truth) = evidence.truths[watch].clone() else { return Ok(()) };
        if let Some(crash) = truth.hits.first_mut() {
            self.progress.set_message("following the line of the crash");
            let reference = &self.references[0];
            let addresses = crash.place.iter().flat_map(|place| arrivals(&reference.modules, place)).collect();
            let focus = &self.watches[watch].focus;
            let probe = Probe { addresses, focus, task: None, keep: Keep::Last, limit: MOST_HITS_BEFORE_CRASH };
            let arrival = self.run(reference, 0, false, &[probe])?.streams.remove(0);
            match arrival.hits.first().filter(|_| !arrival.cut_short) {
                Some(arrival) => crash.keep_common(arrival),
                None => {
                    evidence.truths[watch] = None;
                    return Ok(());
                }
            }
        }
        evidence.followed.insert(watch, vec![truth]);
        Ok(())
    }

    /// Runs a build once more, and judges some watches that have been followed.
    pub fn judge_closely<'r>(
        &self,
        built: &'r Built<'r>,
        watches: &[usize],
        evidence: &Evidence<'p>,
    ) -> Result<BTreeMap<usize, LineReport>> {
        let watches = Vec::from_iter(watches.iter().copied().filter(|watch| evidence.followed.contains_key(watch)));
        if watches.is_empty() {
            return Ok(BTreeMap::new());
        }
        let mut probes = self.probes(built, &watches);
        probes.iter_mut().for_each(|probe| probe.limit = evidence.depth);
        let streams = self.run(built, 0, false, &probes)?.streams;
        let reports = try_map(&Vec::from_iter(watches.iter().zip(&streams)), |&(&watch, shown)| {
            let report = judge_closely(&self.watches[watch], &evidence.followed[&watch], self.args.hits.get(), shown);
            Ok(report.map(|report| (watch, report)))
        })?;
        Ok(reports.into_iter().flatten().collect())
    }

    /// Breakpoints that count one hit more than they record, to learn whether there are more.
    fn probes(&self, built: &Built, watches: &[usize]) -> Vec<Probe<'_>> {
        let (keep, limit) = (Keep::First(self.args.hits.get()), self.args.hits.get().saturating_add(1));
        let probes = watches.iter().map(|&watch| &self.watches[watch]).map(|watch| Probe {
            addresses: watch.addresses(&built.modules),
            focus: &watch.focus,
            task: watch.task.as_ref(),
            keep,
            limit,
        });
        probes.collect()
    }

    /// Runs each layout of the reference once.
    fn run_layouts<'r, 's>(
        &'s self,
        references: &'r [Built<'r>],
        round: usize,
        to_the_end: bool,
        probes: impl Fn(&Built) -> Vec<Probe<'s>> + Sync,
    ) -> Result<Vec<Trace<'r>>> {
        self.each_run(&[0, 1], |&layout| {
            let built = &references[layout];
            self.run(built, 2 * round + layout, to_the_end, &probes(built))
        })
    }

    /// The runs of a project share its files and ports, so they take turns.
    fn each_run<'j, T: Sync, R: Send + Sync>(
        &self,
        jobs: &'j [T],
        run: impl Fn(&'j T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        if self.args.is_project() { jobs.iter().map(run).collect() } else { try_map(jobs, run) }
    }

    fn run<'r>(&self, built: &'r Built<'r>, variation: usize, to_the_end: bool, probes: &[Probe]) -> Result<Trace<'r>> {
        let build = if built.build.is_reference { "the reference" } else { "the" };
        let context = || format!("running {build} build by {}", built.build.title);
        Run { built, builder: self.builder, variation, to_the_end }.trace(probes, self.progress).with_context(context)
    }
}

/// What the runs of the two layouts agree on.
fn common(mut traces: Vec<Trace>) -> (Truths, Option<Outcome>) {
    let (second, first) = (traces.swap_remove(1), traces.swap_remove(0));
    let truths = first.streams.into_iter().zip(second.streams).map(|(first, second)| first.common(&second));
    (truths.collect(), first.outcome.filter(|outcome| Some(outcome) == second.outcome.as_ref()))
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
