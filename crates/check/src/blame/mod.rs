//! `--blame`: finds the pass after which a value is wrong or lost, by bisecting the number of passes that run.
//!
//! Only the source in question is compiled again. All its problems are searched for at once, and share each build
//! until their searches part.

mod commands;
mod passes;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::args::Spot;
use crate::build::Built;
use crate::patience::is_interrupted;
use crate::report::{Case, CompilerReport, Culprit, Finding, LineReport, State};
use crate::session::{Evidence, Session};
use passes::Passes;

/// How many findings a bare `--blame` takes.
const MOST_FINDINGS: usize = 20;
/// How many numbers of passes are tried when one gives no working build.
const TRIES: usize = 8;

#[derive(Clone, Copy)]
struct Problem<'r> {
    line: &'r LineReport,
    /// The variable. Without one, the problem is the stop itself.
    finding: Option<&'r Finding>,
    /// Whether only a wrong value counts, and not one that is lost.
    is_wrong: bool,
}

/// Where a search ends.
#[derive(Clone)]
enum Turn {
    /// The problem is there with no pass that can be skipped.
    Unskippable,
    /// It comes with these passes, counted from 1. They are several if the compiler cannot stop between them.
    At {
        first: usize,
        last: usize,
        before: State,
    },
    Unknown(String),
}

/// What has become of a problem in one build.
type Sighting = (State, Option<Finding>);

struct Search<'s, 'p> {
    session: &'s Session<'p>,
    evidence: &'s Evidence<'p>,
    compiler: usize,
    source: usize,
    passes: Passes,
}

pub fn blame<'p>(
    session: &Session<'p>,
    evidence: &mut Evidence<'p>,
    (compiler, report): (usize, &CompilerReport),
    spot: Option<&Spot>,
) -> Result<Vec<Culprit>> {
    let problems = match spot {
        Some(spot) => problems_at(report, spot)?,
        None => report.all().flat_map(wrong_values).take(MOST_FINDINGS).collect(),
    };
    session.follow(evidence, &Vec::from_iter(watches(&problems)))?;
    let mut by_source: BTreeMap<usize, Vec<Problem>> = BTreeMap::new();
    for problem in problems {
        let unit = problem.finding.map_or(&problem.line.unit, |finding| &finding.unit);
        let source = session.builder.source_at(Path::new(&**unit));
        by_source.entry(source.with_context(|| format!("{unit} is not among the sources"))?).or_default().push(problem);
    }
    let mut culprits: BTreeMap<Option<String>, Vec<Case>> = BTreeMap::new();
    for (source, problems) in by_source {
        let passes = Passes::of(session.builder, compiler, source)?;
        for (pass, case) in (Search { session, evidence, compiler, source, passes }).cases(&problems) {
            culprits.entry(pass).or_default().push(case);
        }
    }
    let mut culprits = Vec::from_iter(culprits.into_iter().map(|(pass, cases)| Culprit { pass, cases }));
    culprits.sort_by_key(|culprit| (culprit.pass.is_none(), std::cmp::Reverse(culprit.cases.len())));
    Ok(culprits)
}

fn wrong_values(line: &LineReport) -> impl Iterator<Item = Problem<'_>> {
    line.findings.iter().map(move |finding| Problem { line, finding: Some(finding), is_wrong: true })
}

fn problems_at<'r>(report: &'r CompilerReport, spot: &Spot) -> Result<Vec<Problem<'r>>> {
    let lines = Vec::from_iter(report.all().filter(|line| spot.is(&line.file, line.line)));
    ensure!(!lines.is_empty(), "--blame: the program does not stop at {spot}, even without optimisation");
    let mut problems = Vec::new();
    for line in lines {
        problems.extend(wrong_values(line));
        problems.extend(line.losses.iter().map(|loss| Problem { line, finding: Some(loss), is_wrong: false }));
        problems.extend((line.missed_hits > 0).then_some(Problem { line, finding: None, is_wrong: false }));
    }
    Ok(problems)
}

fn watches(problems: &[Problem]) -> BTreeSet<usize> {
    problems.iter().map(|problem| problem.line.watch).collect()
}

impl Problem<'_> {
    /// Given another build's report on its line.
    fn sighting(&self, line: &LineReport) -> Sighting {
        let is_own = |other: &&Finding| Some(other.subject()) == self.finding.map(Finding::subject);
        let is_missed = line.missed_hits > 0 && (self.finding.is_none() || line.missed_hits == line.hits);
        match (line.findings.iter().find(is_own), line.losses.iter().find(is_own)) {
            (Some(wrong), _) => (State::Wrong, Some(wrong.clone())),
            (_, Some(loss)) => (State::Unavailable, Some(loss.clone())),
            _ => (if is_missed { State::Missed } else { State::Right }, None),
        }
    }

    fn is_present(&self, state: State) -> bool {
        if self.is_wrong { state == State::Wrong } else { state != State::Right }
    }
}

impl Search<'_, '_> {
    /// Each with the name of its pass.
    fn cases(&self, problems: &[Problem]) -> Vec<(Option<String>, Case)> {
        let (turns, witnesses) = self.find(problems, self.passes.list.len());
        let mut cases = Vec::new();
        let mut earlier_losses: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for (number, (problem, turn)) in problems.iter().zip(turns).enumerate() {
            let (steps, before, failure) = match turn {
                Turn::Unskippable => (None, None, None),
                Turn::At { first, last, before } => (Some((first, last)), Some(before), None),
                Turn::Unknown(failure) => (None, None, Some(failure)),
            };
            let (first_step, step) = steps.unzip();
            if let Some(first) = first_step.filter(|_| before != Some(State::Right)) {
                earlier_losses.entry(first - 1).or_default().push(number);
            }
            let pass = step.map(|step| &self.passes.list[step - 1]);
            let Problem { line, finding, is_wrong } = *problem;
            // With fewer passes the value may be wrong at another hit, or in another way.
            let (flags, shown) = match failure.is_none() && self.passes.has_short_limits() {
                true => (self.passes.limit(step.unwrap_or(0)), witnesses[number].as_ref().or(finding)),
                false => (Vec::new(), finding),
            };
            let case = Case {
                file: line.file.to_string(),
                line: line.line,
                variable: finding.map(|finding| finding.variable.clone()),
                problem: line.describe(finding, is_wrong),
                step,
                first_step,
                subject: pass.and_then(|pass| pass.subject.clone()),
                before,
                lost_by: None,
                failure,
                commands: commands::commands(self.session.builder, (self.compiler, self.source), &flags, line, shown),
            };
            cases.push((steps.map(|(first, last)| self.passes.name(first, last)), case));
        }
        // One pass may lose a value, and a later one bring back a wrong one.
        for (count, numbers) in earlier_losses {
            let lost = Vec::from_iter(numbers.iter().map(|&number| Problem { is_wrong: false, ..problems[number] }));
            for (number, turn) in numbers.into_iter().zip(self.find(&lost, count).0) {
                if let Turn::At { first, last, .. } = turn {
                    cases[number].1.lost_by = Some((first, self.passes.name(first, last)));
                }
            }
        }
        cases
    }

    /// The problems are all present when `count` passes run. Gives each one's turn, and how it showed there.
    fn find(&self, problems: &[Problem], count: usize) -> (Vec<Turn>, Vec<Option<Finding>>) {
        let mut witnesses = vec![None; problems.len()];
        let states = match self.judge(0, problems) {
            Ok(states) => states,
            Err(error) => return (vec![Turn::Unknown(format!("{error:#}")); problems.len()], witnesses),
        };
        let mut turns = vec![Turn::Unskippable; problems.len()];
        let mut absent = Vec::new();
        for (number, (state, witness)) in states.into_iter().enumerate() {
            match problems[number].is_present(state) {
                true => witnesses[number] = witness,
                false => absent.push((number, state)),
            }
        }
        // In each range the problems are absent at the start, where they have these states, and present at the end.
        let mut ranges = vec![(0, count, absent)];
        while let Some((low, high, open)) = ranges.pop() {
            let mut settle =
                |turn: &dyn Fn(State) -> Turn| open.iter().for_each(|&(number, state)| turns[number] = turn(state));
            let here = |before| Turn::At { first: low + 1, last: high, before };
            if high == 0 {
                settle(&|_| Turn::Unknown("it does not show again".into()));
                continue;
            } else if open.is_empty() || high == low + 1 {
                settle(&here);
                continue;
            }
            let asked = Vec::from_iter(open.iter().map(|&(number, _)| problems[number]));
            match self.judge_between(low, high, &asked) {
                Ok((middle, states)) => {
                    let (mut earlier, mut later) = (Vec::new(), Vec::new());
                    for ((number, before), (state, witness)) in open.into_iter().zip(states) {
                        match problems[number].is_present(state) {
                            true => {
                                earlier.push((number, before));
                                witnesses[number] = witness;
                            }
                            false => later.push((number, state)),
                        }
                    }
                    ranges.extend([(middle, high, later), (low, middle, earlier)]);
                }
                Err(_) if high - low <= TRIES && !is_interrupted() => settle(&here),
                Err(error) => {
                    settle(&|_| Turn::Unknown(format!("it is one of passes {} to {high}: {error:#}", low + 1)))
                }
            }
        }
        (turns, witnesses)
    }

    /// A compiler can fail when a pass runs without a later one that tidies up, as clang does between `x86-isel` and
    /// `stack-coloring`. Then numbers further from the middle are tried.
    fn judge_between(&self, low: usize, high: usize, problems: &[Problem]) -> Result<(usize, Vec<Sighting>)> {
        let mut counts = Vec::from_iter(low + 1..high);
        counts.sort_by_key(|count| count.abs_diff(low.midpoint(high)));
        let judge = |count| Ok((count, self.judge(count, problems)?));
        let others = counts.iter().step_by(counts.len().div_ceil(TRIES)).skip(1);
        others.fold(judge(counts[0]), |result, &count| result.or_else(|_| judge(count)))
    }

    /// What becomes of each problem when only `count` passes run.
    fn judge(&self, count: usize, problems: &[Problem]) -> Result<Vec<Sighting>> {
        ensure!(!is_interrupted(), "interrupted");
        let builder = self.session.builder;
        let (name, total) = (builder.plan.sources[self.source].name.display(), self.passes.list.len());
        self.session.progress.set_message(format!("trying {name} with {count} of {total} passes"));
        builder.recompile(self.compiler, self.source, &self.passes.limit(count))?;
        let builds = [builder.relink(self.compiler, self.source)?];
        let built = &Built::read(&builds, builder)?[0];
        let reports = self.session.judge_closely(built, &Vec::from_iter(watches(problems)), self.evidence)?;
        let state = |problem: &Problem| Some(problem.sighting(reports.get(&problem.line.watch)?));
        problems.iter().map(state).collect::<Option<_>>().context("the reference is not steady at this line")
    }
}
