//! Judges one breakpoint or a crash: pairs its hits with the reference's, and counts the verdicts.

mod align;
mod compare;

use crate::dwarf::can_be_typed;
use crate::inspect::{Hit, Moment};
use crate::report::{Finding, LineReport};
use crate::trace::Stream;
use crate::watch::Watch;
use align::{Pair, align, in_order};
use compare::{Verdict, compare, counterpart, false_frame, mistakes};

/// Whether taking the hits one for one finds anything amiss.
pub fn is_suspect(truth: &Stream, shown: &Stream) -> bool {
    shown.count > truth.count || truth.hits.iter().zip(&shown.hits).any(|(truth, hit)| mistakes(truth, hit) > 0)
}

/// Judges a watch that is not suspect. `None` for a crash that the reference does not have.
pub fn judge_in_order(watch: &Watch, truth: &Stream, shown: &Stream) -> Option<LineReport> {
    let mut pairs = in_order(truth, shown);
    let mut is_misplaced = false;
    if let (Moment::Crash, [truth], [shown]) = (watch.focus.moment, &truth.hits[..], &shown.hits[..]) {
        // A tail call may have removed the innermost frame. Another line may be as apt to fault, but its state is unknown.
        let depth = truth.frames.iter().position(|frame| frame.site() == shown.frames[0].site());
        pairs.retain(|_| depth == Some(0));
        is_misplaced = depth.is_none();
    }
    let mut report = count(watch, std::slice::from_ref(truth), truth.hits.len(), shown, &pairs)?;
    report.false_stops = is_misplaced.into();
    Some(report)
}

/// Judges the first `hits` of a watch, given many hits of each of its stops in the reference.
pub fn judge_closely(watch: &Watch, truths: &[Stream], hits: usize, shown: &Stream) -> Option<LineReport> {
    // A line's breakpoint may fire at any of its stops. A function's must fire once for each call.
    let allowed = match watch.focus.moment {
        Moment::Crash => return judge_in_order(watch, &truths[0], shown),
        Moment::Entry => &truths[..1],
        Moment::Line(_) => truths,
    };
    let mut report = count(watch, truths, hits, shown, &align(truths, shown))?;
    if allowed.iter().all(|truth| !truth.cut_short) {
        report.false_stops = shown.count.saturating_sub(allowed.iter().map(|truth| truth.count).sum());
    }
    Some(report)
}

fn count(watch: &Watch, truths: &[Stream], hits: usize, shown: &Stream, pairs: &[Pair]) -> Option<LineReport> {
    let first = truths[0].hits.first();
    let mut report = LineReport::new(watch, watch.place.as_ref().or_else(|| first?.place.as_ref())?);
    report.unit = first.map(|hit| hit.frames[0].unit.clone()).unwrap_or_default();
    let hits = if shown.is_abandoned { hits.min(shown.hits.len()) } else { hits };
    let wanted = &truths[0].hits[..hits.min(truths[0].hits.len())];
    let mut stopped = vec![false; wanted.len()];
    let mut wrong_elsewhere = 0;
    for pair in pairs {
        let (truth, hit) = (&truths[pair.stream].hits[pair.truth], &shown.hits[pair.shown]);
        let counts = pair.stream == 0 && stopped.get_mut(pair.truth).is_some_and(|seen| !std::mem::replace(seen, true));
        let opening_line = report.line;
        let finding = |depth: usize, variable: &str, [expression, expected, shown]: [String; 3]| Finding {
            gdb: gdb_commands(truth, depth, hit, if expression.contains(' ') { variable } else { &expression }),
            variable: variable.to_owned(),
            expression,
            shown,
            expected,
            hit: pair.shown + 1,
            frame: depth,
            function: truth.frames[depth].function.to_owned(),
            frame_line: Some(truth.frames[depth].line).filter(|&line| line > 0).unwrap_or(opening_line),
            hits: 1,
            is_known: false,
            unit: truth.frames[depth].unit.clone(),
        };
        if let Some((function, caller)) = false_frame(truth, hit) {
            report.counts.wrong += 1;
            let words = ["backtrace", truth.frames[caller - 1].function, function].map(str::to_owned);
            report.add(Finding { gdb: vec!["backtrace".to_owned()], ..finding(caller, "backtrace", words) });
        }
        for (depth, variable, verdict) in compare(truth, hit) {
            let name = variable.name;
            match verdict {
                Verdict::Wrong(difference) => {
                    report.counts.wrong += 1;
                    wrong_elsewhere += usize::from(!counts);
                    report.add(finding(
                        depth,
                        name,
                        difference.describe(name, truth.frames[depth].unit.ends_with(".rs")),
                    ));
                }
                _ if !counts => {}
                Verdict::Right => report.counts.right += 1,
                Verdict::Unavailable => {
                    report.counts.unavailable += 1;
                    let function = truth.frames[depth].function;
                    if report.unavailable.insert(if depth == 0 { name.into() } else { format!("{function}::{name}") }) {
                        report.losses.push(finding(depth, name, [name, "", ""].map(str::to_owned)));
                    }
                }
            }
        }
    }
    let variables = |hit: &Hit| hit.frames.iter().map(|frame| frame.variables.len()).sum::<usize>();
    let missed: Vec<&Hit> = wanted.iter().zip(stopped).filter(|(_, stopped)| !stopped).map(|(hit, _)| hit).collect();
    // A wrong value at some other hit takes the place of a missed one.
    report.counts.missed = missed.iter().copied().map(variables).sum::<usize>().saturating_sub(wrong_elsewhere);
    (report.hits, report.missed_hits) = (wanted.len(), missed.len());
    Some(report)
}

/// What prints an expression of a frame, once gdb has stopped.
fn gdb_commands(truth: &Hit, depth: usize, shown: &Hit, expression: &str) -> Vec<String> {
    let function = truth.frames[depth].function;
    // Frames of code that the check has not built are missing here, so a name is surer than a number. But gdb finds no
    // inlined call by its name.
    let innermost = shown.frames.iter().position(|frame| frame.function == function);
    let innermost = innermost.filter(|&level| !shown.frames[level].is_inlined);
    let select = match counterpart(truth, depth, shown) {
        _ if depth == 0 => None,
        Some(level) if Some(level) != innermost || !can_be_typed(function) => Some(format!("up {level}")),
        _ => Some(format!("frame function {function}")),
    };
    select.into_iter().chain([format!("print {expression}")]).collect()
}
