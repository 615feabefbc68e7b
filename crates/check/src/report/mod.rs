//! The result of a check. Its JSON form is these structures, field for field.

mod baseline;
mod culprits;
mod html;
mod text;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use serde::{Serialize, Serializer};

use crate::dwarf::Place;
use crate::inspect::Moment;
use crate::source::Sources;
use crate::watch::Watch;
pub use baseline::Baseline;
pub use culprits::{Case, Culprit, State};

#[derive(Serialize)]
pub struct Report {
    pub compilers: Vec<CompilerReport>,
    /// Lines that are left out, because runs of the reference reach them in different ways.
    pub unsteady_lines: usize,
    /// Fields and globals that are left out, because they change with the time.
    pub unsteady_fields: BTreeSet<String>,
    /// The check was cut short, and these many lines that looked wrong are left out for lack of proof.
    pub interrupted: bool,
    pub unconfirmed_lines: usize,
    /// How the reference ended, if it did not succeed.
    pub reference_failure: Option<String>,
    #[serde(skip)]
    sources: Sources,
    #[serde(skip)]
    has_baseline: bool,
}

#[derive(Serialize)]
pub struct CompilerReport {
    pub compiler: String,
    #[serde(flatten)]
    pub counts: Counts,
    pub false_stops: usize,
    /// How the program's output or exit status differs from the reference's.
    pub misbehaviour: Option<String>,
    /// The lines that either build reached, in order of file and line.
    pub lines: Vec<LineReport>,
    /// The breakpoints on functions, each at its opening line.
    pub functions: Vec<LineReport>,
    /// The first crash, if the reference has one.
    pub crash: Option<LineReport>,
    /// What `--blame` has found.
    pub passes: Vec<Culprit>,
    #[serde(skip)]
    is_misbehaviour_known: bool,
}

/// The verdicts on (variable, hit) pairs whose true value is determinate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Counts {
    pub right: usize,
    pub wrong: usize,
    pub unavailable: usize,
    /// Pairs at a hit where the debugger did not stop.
    pub missed: usize,
}

#[derive(Serialize)]
pub struct LineReport {
    #[serde(serialize_with = "as_text")]
    pub file: Arc<str>,
    pub line: u32,
    /// The line's text, without its indentation.
    pub text: String,
    #[serde(rename = "function", skip_serializing_if = "Trigger::is_no_function")]
    pub trigger: Trigger,
    /// In a program with several threads or processes, the one whose hits these are, by descent: `1` is the first, and
    /// `1.2` the second that it starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread: Option<String>,
    /// How many of the reference's hits were judged.
    pub hits: usize,
    pub missed_hits: usize,
    /// How many more times the breakpoint fired than the source reaches the line.
    pub false_stops: usize,
    #[serde(flatten)]
    pub counts: Counts,
    pub findings: Vec<Finding>,
    /// The variables that were unavailable at some hit. A caller's is written `function::name`.
    #[serde(rename = "unavailable_variables")]
    pub unavailable: BTreeSet<String>,
    /// Where each of those was first unavailable.
    #[serde(skip)]
    pub(crate) losses: Vec<Finding>,
    /// The source file that was compiled to its code.
    #[serde(skip)]
    pub(crate) unit: Arc<str>,
    #[serde(skip)]
    pub(crate) watch: usize,
    #[serde(skip)]
    are_false_stops_known: bool,
}

/// What makes the debugger stop.
#[derive(PartialEq, Serialize)]
#[serde(untagged)]
pub enum Trigger {
    Line,
    Function(String),
    Crash,
}

impl Trigger {
    fn is_no_function(&self) -> bool {
        !matches!(self, Trigger::Function(_))
    }
}

/// A variable that is wrong at a line, as it was the first time.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub variable: String,
    /// The part of it that is wrong, as gdb takes it.
    pub expression: String,
    pub shown: String,
    pub expected: String,
    /// Which hit of the breakpoint in the tested build, from 1.
    pub hit: usize,
    /// How many calls out from the stop the variable's frame is.
    pub frame: usize,
    pub function: String,
    pub frame_line: u32,
    /// At how many hits it is wrong.
    pub hits: usize,
    /// What shows it, once gdb has stopped at that hit.
    pub gdb: Vec<String>,
    /// The baseline has it too.
    #[serde(rename = "known")]
    pub is_known: bool,
    /// The source file that was compiled to its frame's code.
    #[serde(skip)]
    pub(crate) unit: Arc<str>,
}

fn as_text<S: Serializer>(text: &Arc<str>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(text)
}

impl Report {
    pub(crate) fn new(mut compilers: Vec<CompilerReport>, sources: Sources) -> Report {
        for CompilerReport { lines, functions, crash, .. } in &mut compilers {
            for line in lines.iter_mut().chain(functions).chain(crash) {
                line.text = sources.line(&line.file, line.line).trim().to_owned();
            }
        }
        let (unsteady_lines, unsteady_fields, interrupted, unconfirmed_lines, reference_failure, has_baseline) =
            Default::default();
        Report {
            compilers,
            unsteady_lines,
            unsteady_fields,
            interrupted,
            unconfirmed_lines,
            reference_failure,
            sources,
            has_baseline,
        }
    }

    /// Whether no compiler shows a wrong value or changes what the program does, save as the baseline says.
    pub fn passes(&self, strict: bool) -> bool {
        let stops_truly = |line: &LineReport| !strict || line.false_stops == 0 || line.are_false_stops_known;
        let is_sound = |line: &LineReport| line.new_findings().next().is_none() && stops_truly(line);
        let behaves = |it: &CompilerReport| it.misbehaviour.is_none() || it.is_misbehaviour_known;
        !self.interrupted && self.compilers.iter().all(|it| behaves(it) && it.all().all(is_sound))
    }
}

impl CompilerReport {
    /// Takes each report with the number of its watch.
    pub(crate) fn new(
        compiler: String,
        reports: impl IntoIterator<Item = (usize, LineReport)>,
        misbehaviour: Option<String>,
    ) -> Self {
        let reports = reports.into_iter().map(|(watch, line)| LineReport { watch, ..line });
        let mut lines: Vec<_> = reports.filter(|line| line.hits + line.false_stops + line.findings.len() > 0).collect();
        lines.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
        let sum = |field: fn(&LineReport) -> usize| lines.iter().map(field).sum();
        let counts = Counts {
            right: sum(|line| line.counts.right),
            wrong: sum(|line| line.counts.wrong),
            unavailable: sum(|line| line.counts.unavailable),
            missed: sum(|line| line.counts.missed),
        };
        let false_stops = sum(|line| line.false_stops);
        let crash = lines.extract_if(.., |line| line.trigger == Trigger::Crash).last();
        let (lines, functions) = lines.into_iter().partition(|line| line.trigger == Trigger::Line);
        let (passes, is_misbehaviour_known) = Default::default();
        CompilerReport {
            compiler,
            counts,
            false_stops,
            misbehaviour,
            lines,
            functions,
            crash,
            passes,
            is_misbehaviour_known,
        }
    }

    /// The reports on lines, on functions and on the crash.
    pub fn all(&self) -> impl Iterator<Item = &LineReport> {
        self.crash.iter().chain(&self.lines).chain(&self.functions)
    }
}

impl Counts {
    pub fn total(&self) -> usize {
        self.right + self.wrong + self.unavailable + self.missed
    }

    /// Each verdict's name, count and share. A share is never rounded to none or to all.
    fn rows(&self) -> [(&'static str, usize, String); 4] {
        let share = |count: usize| match 100.0 * count as f64 / self.total().max(1) as f64 {
            share if count > 0 && share < 0.01 => "<0.01%".to_owned(),
            share if count < self.total() && share > 99.99 => ">99.99%".to_owned(),
            share => format!("{share:.2}%"),
        };
        [("right", self.right), ("wrong", self.wrong), ("unavailable", self.unavailable), ("missed", self.missed)]
            .map(|(name, count)| (name, count, share(count)))
    }
}

impl LineReport {
    pub(crate) fn new(watch: &Watch, place: &Place) -> Self {
        let trigger = match watch.focus.moment {
            Moment::Line(_) => Trigger::Line,
            Moment::Entry => Trigger::Function(watch.focus.functions[0].clone()),
            Moment::Crash => Trigger::Crash,
        };
        let thread =
            watch.task.as_ref().map(|task| Vec::from_iter(task.iter().map(|it| (it + 1).to_string())).join("."));
        let (hits, missed_hits, false_stops, counts, findings, unavailable) = Default::default();
        let (text, losses, unit, watch, are_false_stops_known) = Default::default();
        let Place { file, line } = place.clone();
        LineReport {
            file,
            line,
            text,
            trigger,
            thread,
            hits,
            missed_hits,
            false_stops,
            counts,
            findings,
            unavailable,
            losses,
            unit,
            watch,
            are_false_stops_known,
        }
    }

    fn new_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| !finding.is_known)
    }

    /// What sets it apart from a plain breakpoint on its line, as words to put before a remark.
    fn occasion(&self) -> String {
        let thread = self.thread.as_ref().filter(|name| *name != "1").map(|name| format!("in thread {name}: "));
        thread.unwrap_or_default()
            + &match &self.trigger {
                Trigger::Line => String::new(),
                Trigger::Function(name) => format!("at `break {name}`: "),
                Trigger::Crash => "at the crash: ".to_owned(),
            }
    }

    /// A wrong value, a lost one, or with neither the lost stop.
    pub(crate) fn describe(&self, finding: Option<&Finding>, is_wrong: bool) -> String {
        self.occasion()
            + &match finding {
                Some(finding) if is_wrong => finding.to_string(),
                Some(Finding { variable, function, .. }) => format!("`{variable}` of `{function}` is unavailable"),
                None => format!("no stop at {} of {}", self.missed_hits, plural(self.hits, "hit")),
            }
    }

    pub(crate) fn add(&mut self, finding: Finding) {
        match self.findings.iter_mut().find(|known| known.subject() == finding.subject()) {
            Some(known) => known.hits += 1,
            None => self.findings.push(finding),
        }
    }

    /// Sentences on what falls short of being right, without being a wrong value.
    fn shortfalls(&self) -> impl Iterator<Item = String> {
        let names = Vec::from_iter(self.unavailable.iter().map(String::as_str)).join(", ");
        let extra = self.false_stops;
        let sentences = [
            (extra > 0).then(|| match self.trigger {
                Trigger::Line => format!("stops {} more than the source reaches it", plural(extra, "time")),
                Trigger::Function(_) => format!("stops {} more than it is called", plural(extra, "time")),
                Trigger::Crash => "the debugger blames another line".to_owned(),
            }),
            (self.missed_hits > 0).then(|| format!("no stop at {} of {}", self.missed_hits, plural(self.hits, "hit"))),
            (!names.is_empty()).then(|| format!("unavailable: {names}")),
        ];
        sentences.into_iter().flatten()
    }
}

impl Finding {
    /// The variable, whatever the line.
    pub(crate) fn subject(&self) -> (&str, &str, bool) {
        (&self.function, &self.variable, self.frame > 0)
    }
}

impl std::fmt::Display for Finding {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "`{}` shows {} and should be {}, at hit {}", self.expression, self.shown, self.expected, self.hit)?;
        if self.hits > 1 {
            write!(out, " and {} more", self.hits - 1)?;
        }
        if self.frame > 0 {
            write!(out, ", in the caller `{}` at line {}", self.function, self.frame_line)?;
        }
        Ok(())
    }
}

fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A file's path from the working directory, if it is inside it.
fn short_path(file: &str) -> &str {
    let directory = std::env::current_dir().unwrap_or_default();
    Path::new(file).strip_prefix(directory).ok().and_then(Path::to_str).unwrap_or(file)
}
