//! The report as one self-contained page: the source, with a column of verdicts for each compiler.

use std::collections::{BTreeMap, BTreeSet};

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{CompilerReport, LineReport, Report, plural, short_path};

/// Lines further than this from any that ran are folded away.
const CONTEXT: u32 = 6;

/// Of more files than this, none starts open, so that the page begins with a list of them.
const FEW_FILES: usize = 3;
/// How many of a file's wrong lines its heading links to.
const LINKS: usize = 10;

/// For each line of a file, each compiler's reports on it.
type File<'r> = BTreeMap<u32, Vec<Vec<&'r LineReport>>>;

/// A line's colour, from the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Grade {
    Right,
    Unavailable,
    Missed,
    Wrong,
}

impl Grade {
    fn of(line: &LineReport) -> Grade {
        match () {
            () if line.counts.wrong > 0 => Grade::Wrong,
            () if line.missed_hits + line.false_stops > 0 => Grade::Missed,
            () if line.counts.unavailable > 0 => Grade::Unavailable,
            () => Grade::Right,
        }
    }

    fn name(self) -> &'static str {
        ["right", "unavailable", "missed", "wrong"][self as usize]
    }
}

impl Report {
    pub fn html(&self) -> String {
        let mut files: BTreeMap<&str, File> = BTreeMap::new();
        for (column, compiler) in self.compilers.iter().enumerate() {
            for line in compiler.all() {
                let row = files.entry(&line.file).or_default().entry(line.line);
                row.or_insert_with(|| vec![Vec::new(); self.compilers.len()])[column].push(line);
            }
        }
        let mut files = Vec::from_iter(files);
        files.sort_by_cached_key(|(_, lines)| std::cmp::Reverse(wrong_lines(lines).len()));
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { "candor check" }
                    style { (PreEscaped(include_str!("page.css"))) }
                }
                body {
                    h1 { "What the debugger shows" }
                    p { "Each variable at each hit of each line, compared with an unoptimised build." }
                    (self.totals())
                    @for note in self.notes() { p { "Note: " (note) "." } }
                    @for compiler in self.compilers.iter().filter(|it| !it.passes.is_empty()) { (passes(compiler)) }
                    @for (index, (file, lines)) in files.iter().enumerate() { (self.listing(file, lines, index, files.len())) }
                }
            }
        };
        page.into_string()
    }

    fn totals(&self) -> Markup {
        html! {
            table.totals {
                tr {
                    th { "Compiler" }
                    @for (verdict, _, _) in super::Counts::default().rows() { th class=(verdict) { (verdict) } }
                    th { "false stops" }
                }
                @for compiler in &self.compilers {
                    tr {
                        td { code { (compiler.compiler) } }
                        @for (_, count, share) in compiler.counts.rows() { td { (share) " " small { (count) } } }
                        td { (compiler.false_stops) }
                    }
                    @if let Some(misbehaviour) = &compiler.misbehaviour {
                        tr { td.wrong colspan="6" { "Wrong code: " (misbehaviour) } }
                    }
                }
            }
        }
    }

    fn listing(&self, file: &str, lines: &File, index: usize, count: usize) -> Markup {
        let (wrong, anchor) = (wrong_lines(lines), |line: u32| format!("file{index}-line{line}"));
        let last = self.sources.file(file).len() as u32;
        let around = |&line: &u32| line.saturating_sub(CONTEXT).max(1)..=(line + CONTEXT).min(last).max(line);
        let listed: BTreeSet<u32> = lines.keys().flat_map(around).collect();
        let unreached = vec![Vec::new(); self.compilers.len()];
        html! {
            details.file open[count == 1 || (count <= FEW_FILES && !wrong.is_empty())] {
                summary {
                    code { (short_path(file)) } " "
                    small { (plural(lines.len(), "line")) " ran, " (wrong.len()) " with a wrong value" }
                    @for &line in wrong.iter().take(LINKS) { " " a.wrong href={ "#" (anchor(line)) } { (line) } }
                    @if wrong.len() > LINKS { " …" }
                }
                table.source {
                    tr { th.number {} th.text { "Source" } @for compiler in &self.compilers { th { (compiler.compiler) } } }
                    @for &number in &listed {
                        @let row = lines.get(&number).unwrap_or(&unreached);
                        tr.gap[number > 1 && !listed.contains(&(number - 1))] id=[wrong.contains(&number).then(|| anchor(number))] {
                            td.number { (number) }
                            td class={ "text " (worst(row).map_or("", Grade::name)) } { (self.sources.line(file, number)) }
                            @for lines in row { td class=(worst(std::slice::from_ref(lines)).map_or("", Grade::name)) { (cell(lines)) } }
                        }
                    }
                }
            }
        }
    }
}

fn wrong_lines(file: &File) -> Vec<u32> {
    file.iter().filter(|(_, row)| worst(row) == Some(Grade::Wrong)).map(|(&line, _)| line).collect()
}

fn worst(row: &[Vec<&LineReport>]) -> Option<Grade> {
    row.iter().flatten().map(|line| Grade::of(line)).max()
}

fn passes(compiler: &CompilerReport) -> Markup {
    html! {
        h2 { "The passes at fault in " code { (compiler.compiler) } }
        @for culprit in &compiler.passes {
            details.pass {
                summary { (culprit.heading()) }
                @for case in &culprit.cases {
                    p { (case.heading()) br; small { (case.verdict()) } }
                    pre { (case.commands.join("\n")) }
                }
            }
        }
    }
}

/// Each verdict in a few words, which open to give the rest.
fn cell(lines: &[&LineReport]) -> Markup {
    html! {
        @for line in lines {
            @let headline = line.occasion() + &match line.findings.first() {
                Some(finding) => format!("wrong: {} is {}, not {}", finding.expression, finding.shown, finding.expected),
                None => line.shortfalls().next().unwrap_or_else(|| format!("right at {}", plural(line.hits, "hit"))),
            };
            @if Grade::of(line) == Grade::Right { div { (headline) } } @else {
                details {
                    summary { (headline) }
                    @for finding in &line.findings { p { (finding) @if finding.is_known { " (in the baseline)" } } }
                    @for shortfall in line.shortfalls() { p { (shortfall) } }
                }
            }
        }
    }
}
