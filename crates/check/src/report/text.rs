//! The report for a terminal: a few findings with their source, then the totals.

use std::collections::BTreeSet;
use std::io::{Result, Write};

use super::{CompilerReport, LineReport, Report, plural, short_path};

/// How many lines of each kind a short report quotes.
const WRONG_LINES: usize = 10;
const FALSE_STOPS: usize = 3;
const QUOTED_CHARACTERS: usize = 160;

impl Report {
    /// With `all`, every line that is not wholly right is quoted.
    pub fn write_text(&self, all: bool, out: &mut impl Write) -> Result<()> {
        for compiler in &self.compilers {
            match all {
                true => self.write_all_lines(compiler, out)?,
                false => self.write_some_lines(compiler, out)?,
            }
            write_totals(compiler, out)?;
        }
        self.notes().try_for_each(|note| writeln!(out, "note: {note}"))
    }

    pub(super) fn notes(&self) -> impl Iterator<Item = String> {
        let unsteady = (self.unsteady_lines > 0).then(|| {
            let lines = plural(self.unsteady_lines, "line");
            format!("{lines} left out, where the program's path depends on addresses, the time or undefined values")
        });
        unsteady
            .into_iter()
            .chain(self.reference_failure.iter().map(|ending| format!("the reference ends with {ending}")))
    }

    fn write_all_lines(&self, compiler: &CompilerReport, out: &mut impl Write) -> Result<()> {
        for line in &compiler.lines {
            let wrong = line.findings.iter().map(|finding| format!("wrong: {finding}"));
            self.quote(line, &wrong.chain(line.shortfalls()).collect::<Vec<_>>(), out)?;
        }
        Ok(())
    }

    /// A variable is often wrong at many lines for one reason, so each is named once.
    fn write_some_lines(&self, compiler: &CompilerReport, out: &mut impl Write) -> Result<()> {
        let mut named = BTreeSet::new();
        let mut quoted = 0;
        for line in &compiler.lines {
            let new = line.findings.iter().filter(|finding| named.insert((&line.file, finding.subject())));
            let remarks: Vec<String> = new.map(|finding| format!("wrong: {finding}")).collect();
            if !remarks.is_empty() && quoted < WRONG_LINES {
                self.quote(line, &remarks, out)?;
                quoted += 1;
            }
        }
        for line in compiler.lines.iter().filter(|line| line.false_stops > 0).take(FALSE_STOPS) {
            self.quote(line, &line.shortfalls().take(1).collect::<Vec<_>>(), out)?;
        }
        match compiler.lines.iter().filter(|line| !line.findings.is_empty()).count() - quoted {
            0 => Ok(()),
            more => writeln!(out, "Values are wrong at {}; --all lists them.\n", plural(more, "more line")),
        }
    }

    fn quote(&self, line: &LineReport, remarks: &[String], out: &mut impl Write) -> Result<()> {
        if remarks.is_empty() {
            return Ok(());
        }
        let text = self.sources.line(&line.file, line.line).trim().chars().take(QUOTED_CHARACTERS);
        let text: String = text.map(|c| if c.is_control() { ' ' } else { c }).collect();
        writeln!(out, "{}:{}\n{:>6} | {text}", short_path(&line.file), line.line, line.line)?;
        remarks.iter().try_for_each(|remark| writeln!(out, "       = {remark}"))?;
        writeln!(out)
    }
}

fn write_totals(compiler: &CompilerReport, out: &mut impl Write) -> Result<()> {
    let hits = compiler.lines.iter().map(|line| line.hits).sum();
    let lines = compiler.lines.iter().filter(|line| line.hits > 0).count();
    let values = plural(compiler.counts.total(), "value");
    writeln!(out, "{}: {values} at {} of {}", compiler.compiler, plural(hits, "hit"), plural(lines, "line"))?;
    for (verdict, count, share) in compiler.counts.rows() {
        writeln!(out, "  {verdict:<12}{count:>9}{share:>9}")?;
    }
    if compiler.false_stops > 0 {
        writeln!(out, "  {:<12}{:>9}", "false stops", compiler.false_stops)?;
    }
    compiler.misbehaviour.iter().try_for_each(|misbehaviour| writeln!(out, "  wrong code: {misbehaviour}"))?;
    writeln!(out)
}
