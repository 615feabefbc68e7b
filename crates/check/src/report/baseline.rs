//! `--baseline`: marks what an earlier JSON report has too, so that only what is new fails.

use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::{CompilerReport, LineReport, Report, Trigger};

#[derive(Deserialize)]
pub struct Baseline {
    compilers: Vec<Compiler>,
}

#[derive(Deserialize)]
struct Compiler {
    compiler: String,
    misbehaviour: Option<String>,
    lines: Vec<Line>,
    #[serde(default)]
    functions: Vec<Line>,
    crash: Option<Line>,
}

#[derive(Deserialize)]
struct Line {
    file: String,
    line: u32,
    text: Option<String>,
    function: Option<String>,
    false_stops: usize,
    findings: Vec<Finding>,
}

#[derive(Deserialize)]
struct Finding {
    variable: String,
    function: String,
    frame: usize,
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Baseline> {
        let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .with_context(|| format!("{} is not a report of `candor check --json`", path.display()))
    }

    pub fn mark(&self, report: &mut Report) {
        report.has_baseline = true;
        let is_renamed = |old: &&Compiler| report.compilers.iter().all(|new| new.compiler != old.compiler);
        // A compiler's name changes with its version. Then its place in the list stands for it.
        let earlier = |(place, new): (usize, &CompilerReport)| {
            let named = self.compilers.iter().find(|old| old.compiler == new.compiler);
            named.or(self.compilers.get(place).filter(is_renamed))
        };
        let earlier: Vec<_> = report.compilers.iter().enumerate().map(earlier).collect();
        for (new, old) in report.compilers.iter_mut().zip(earlier).filter_map(|(new, old)| Some((new, old?))) {
            new.is_misbehaviour_known = new.misbehaviour == old.misbehaviour;
            new.lines.iter_mut().for_each(|line| mark(line, &old.lines));
            new.functions.iter_mut().for_each(|line| mark(line, &old.functions));
            new.crash.iter_mut().for_each(|line| mark(line, old.crash.as_slice()));
        }
    }
}

/// A line is known by its text and its file's name, which survive edits elsewhere and another checkout.
fn mark(new: &mut LineReport, earlier: &[Line]) {
    let is_same = |old: &&Line| match &new.trigger {
        _ if Path::new(&old.file).file_name() != Path::new(&*new.file).file_name() => false,
        Trigger::Function(name) => old.function.as_ref() == Some(name),
        _ => old.text.as_ref().map_or(old.line == new.line, |text| *text == new.text),
    };
    let same: Vec<&Line> = earlier.iter().filter(is_same).collect();
    new.are_false_stops_known = same.iter().any(|old| old.false_stops > 0);
    for finding in &mut new.findings {
        let mut known = same.iter().flat_map(|old| &old.findings);
        finding.is_known = known.any(|old| (&*old.function, &*old.variable, old.frame > 0) == finding.subject());
    }
}
