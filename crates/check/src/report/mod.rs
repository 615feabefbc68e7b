//! The result of a check. Its JSON form is these structures, field for field.

mod html;
mod text;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use serde::{Serialize, Serializer};

use crate::dwarf::Place;
use crate::source::Sources;

#[derive(Serialize)]
pub struct Report {
    pub compilers: Vec<CompilerReport>,
    /// Lines that are left out, because runs of the reference reach them in different ways.
    pub unsteady_lines: usize,
    /// How the reference ended, if it did not succeed.
    pub reference_failure: Option<String>,
    #[serde(skip)]
    pub(crate) sources: Sources,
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
}

/// A variable that is wrong at a line, as it was the first time.
#[derive(Debug, Serialize)]
pub struct Finding {
    pub variable: String,
    /// The part of it that is wrong, in C.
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
}

fn as_text<S: Serializer>(text: &Arc<str>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(text)
}

impl Report {
    /// Whether no compiler shows a wrong value or changes what the program does.
    pub fn passes(&self, strict: bool) -> bool {
        let passes = |it: &CompilerReport| it.counts.wrong == 0 && it.misbehaviour.is_none();
        self.compilers.iter().all(|it| passes(it) && (!strict || it.false_stops == 0))
    }
}

impl CompilerReport {
    pub(crate) fn new(compiler: String, lines: impl Iterator<Item = LineReport>, misbehaviour: Option<String>) -> Self {
        let lines: Vec<_> = lines.filter(|line| line.hits + line.false_stops + line.findings.len() > 0).collect();
        let sum = |field: fn(&LineReport) -> usize| lines.iter().map(field).sum();
        let counts = Counts {
            right: sum(|line| line.counts.right),
            wrong: sum(|line| line.counts.wrong),
            unavailable: sum(|line| line.counts.unavailable),
            missed: sum(|line| line.counts.missed),
        };
        CompilerReport { compiler, counts, false_stops: sum(|line| line.false_stops), misbehaviour, lines }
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
    pub(crate) fn new(place: &Place) -> Self {
        let (counts, findings, unavailable) = Default::default();
        let Place { file, line } = place.clone();
        LineReport { file, line, hits: 0, missed_hits: 0, false_stops: 0, counts, findings, unavailable }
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
            (extra > 0).then(|| format!("stops {} more than the source reaches it", plural(extra, "time"))),
            (self.missed_hits > 0).then(|| format!("no stop at {} of {}", self.missed_hits, plural(self.hits, "hit"))),
            (!names.is_empty()).then(|| format!("unavailable: {names}")),
        ];
        sentences.into_iter().flatten()
    }
}

impl Finding {
    /// The variable, whatever the line.
    fn subject(&self) -> (&str, &str, bool) {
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
