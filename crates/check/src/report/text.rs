//! The report for a terminal: a few findings with their source, then the totals.

use std::collections::BTreeSet;
use std::io::{Result, Write};

use super::{CompilerReport, LineReport, Report, plural, short_path};

/// How many lines of each kind a short report quotes.
const WRONG_LINES: usize = 10;
const FALSE_STOPS: usize = 3;
const NAMED_FIELDS: usize = 8;
const QUOTED_CHARACTERS: usize = 160;

impl Report {
    /// With `all`, every line that is not wholly right is quoted.
    pub fn write_text(&self, all: bool, out: &mut impl Write) -> Result<()> {
        for compiler in &self.compilers {
            match all {
                true => self.write_all_lines(compiler, out)?,
                false => self.write_some_lines(compiler, out)?,
            }
            write_passes(compiler, out)?;
            write_totals(compiler, out)?;
        }
        self.notes().try_for_each(|note| writeln!(out, "note: {note}"))
    }

    pub(super) fn notes(&self) -> impl Iterator<Item = String> {
        let unsteady = (self.unsteady_lines > 0).then(|| {
            let lines = plural(self.unsteady_lines, "line");
            format!("{lines} left out, where the program's path depends on addresses, the time or undefined values")
        });
        let restless = (!self.unsteady_fields.is_empty()).then(|| {
            let mut names = Vec::from_iter(self.unsteady_fields.iter().map(String::as_str).take(NAMED_FIELDS));
            names.extend((self.unsteady_fields.len() > NAMED_FIELDS).then_some("and more"));
            format!("left out, as they change from run to run: {}", names.join(", "))
        });
        let failure = self.reference_failure.as_ref().map(|ending| format!("the reference ends with {ending}"));
        let interrupted = self.interrupted.then(|| {
            let lines = plural(self.unconfirmed_lines, "line");
            format!("the check was interrupted, with {lines} left out that looked wrong but had not been confirmed")
        });
        let baseline = self.has_baseline.then(|| {
            let findings = self.compilers.iter().flat_map(CompilerReport::all).flat_map(|line| &line.findings);
            let (known, new): (Vec<_>, Vec<_>) = findings.partition(|finding| finding.is_known);
            format!("{}, and {} that the baseline has", plural(new.len(), "new finding"), known.len())
        });
        [unsteady, restless, failure, baseline, interrupted].into_iter().flatten()
    }

    fn write_all_lines(&self, compiler: &CompilerReport, out: &mut impl Write) -> Result<()> {
        for line in compiler.all() {
            let wrong = line.findings.iter().map(|finding| format!("wrong: {finding}"));
            self.quote(line, &wrong.chain(line.shortfalls()).collect::<Vec<_>>(), out)?;
        }
        Ok(())
    }

    /// A variable is often wrong at many lines for one reason, so each is named once.
    fn write_some_lines(&self, compiler: &CompilerReport, out: &mut impl Write) -> Result<()> {
        let mut named = BTreeSet::new();
        let mut quoted = 0;
        for line in compiler.all() {
            let new = line.new_findings().filter(|finding| named.insert((&line.file, finding.subject())));
            let remarks: Vec<String> = new.map(|finding| format!("wrong: {finding}")).collect();
            if !remarks.is_empty() && quoted < WRONG_LINES {
                self.quote(line, &remarks, out)?;
                quoted += 1;
            }
        }
        for line in compiler.all().filter(|line| line.false_stops > 0 && !line.are_false_stops_known).take(FALSE_STOPS)
        {
            self.quote(line, &line.shortfalls().take(1).collect::<Vec<_>>(), out)?;
        }
        match compiler.all().filter(|line| line.new_findings().next().is_some()).count() - quoted {
            0 => Ok(()),
            more => writeln!(out, "Values are wrong at {}; --all lists them.\n", plural(more, "more line")),
        }
    }

    fn quote(&self, line: &LineReport, remarks: &[String], out: &mut impl Write) -> Result<()> {
        if remarks.is_empty() {
            return Ok(());
        }
        let text = line.text.chars().take(QUOTED_CHARACTERS);
        let text: String = text.map(|c| if c.is_control() { ' ' } else { c }).collect();
        writeln!(out, "{}:{}\n{:>6} | {text}", short_path(&line.file), line.line, line.line)?;
        remarks.iter().try_for_each(|remark| writeln!(out, "       = {}{remark}", line.occasion()))?;
        writeln!(out)
    }
}

fn write_passes(compiler: &CompilerReport, out: &mut impl Write) -> Result<()> {
    for culprit in &compiler.passes {
        writeln!(out, "{}\n", culprit.heading())?;
        for case in &culprit.cases {
            writeln!(out, "  {}\n  {}", case.heading(), case.verdict())?;
            case.commands.iter().try_for_each(|command| writeln!(out, "      {command}"))?;
            writeln!(out)?;
        }
    }
    Ok(())
}

fn write_totals(compiler: &CompilerReport, out: &mut impl Write) -> Result<()> {
    let hits = plural(compiler.all().map(|line| line.hits).sum(), "hit");
    // Each thread has its own report on a line.
    let count = |all: &[LineReport]| {
        BTreeSet::from_iter(all.iter().filter(|it| it.hits > 0).map(|it| (&it.file, it.line))).len()
    };
    let (lines, functions) = (plural(count(&compiler.lines), "line"), plural(count(&compiler.functions), "function"));
    let (values, crash) =
        (plural(compiler.counts.total(), "value"), compiler.crash.as_ref().map_or("", |_| ", and a crash"));
    writeln!(out, "{}: {values} at {hits} of {lines} and {functions}{crash}", compiler.compiler)?;
    for (verdict, count, share) in compiler.counts.rows() {
        writeln!(out, "  {verdict:<12}{count:>9}{share:>9}")?;
    }
    if compiler.false_stops > 0 {
        writeln!(out, "  {:<12}{:>9}", "false stops", compiler.false_stops)?;
    }
    compiler.misbehaviour.iter().try_for_each(|misbehaviour| writeln!(out, "  wrong code: {misbehaviour}"))?;
    writeln!(out)
}
