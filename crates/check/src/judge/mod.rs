//! Judges one line: pairs its hits with the reference's, and counts the verdicts.

mod align;
mod compare;

use crate::inspect::Hit;
use crate::report::{Finding, LineReport};
use crate::trace::Stream;
use crate::watch::Watch;
use align::{Pair, align, in_order, wrong_variables};
use compare::{Verdict, compare};

/// Whether taking the hits one for one finds anything amiss.
pub fn is_suspect(truth: &Stream, shown: &Stream) -> bool {
    shown.count > truth.count || truth.hits.iter().zip(&shown.hits).any(|(truth, hit)| wrong_variables(truth, hit) > 0)
}

/// Judges a line that is not suspect.
pub fn judge_in_order(watch: &Watch, truth: &Stream, shown: &Stream) -> LineReport {
    count(watch, std::slice::from_ref(truth), truth.hits.len(), shown, &in_order(truth, shown))
}

/// Judges the first `hits` of a line, given many hits of each of its stops in the reference.
pub fn judge_closely(watch: &Watch, truths: &[Stream], hits: usize, shown: &Stream) -> LineReport {
    let mut report = count(watch, truths, hits, shown, &align(truths, shown));
    if truths.iter().all(|truth| !truth.cut_short) {
        report.false_stops = shown.count.saturating_sub(truths.iter().map(|truth| truth.count).sum());
    }
    report
}

fn count(watch: &Watch, truths: &[Stream], hits: usize, shown: &Stream, pairs: &[Pair]) -> LineReport {
    let mut report = LineReport::new(&watch.place);
    let wanted = &truths[0].hits[..hits.min(truths[0].hits.len())];
    let mut stopped = vec![false; wanted.len()];
    let mut wrong_elsewhere = 0;
    for pair in pairs {
        let (truth, hit) = (&truths[pair.stream].hits[pair.truth], &shown.hits[pair.shown]);
        let counts = pair.stream == 0 && stopped.get_mut(pair.truth).is_some_and(|seen| !std::mem::replace(seen, true));
        for (depth, variable, verdict) in compare(truth, hit) {
            let frame = &truth.frames[depth];
            match verdict {
                Verdict::Wrong(difference) => {
                    report.counts.wrong += 1;
                    wrong_elsewhere += usize::from(!counts);
                    let [expression, expected, shown] = difference.describe(variable.name);
                    report.add(Finding {
                        variable: variable.name.to_owned(),
                        expression,
                        shown,
                        expected,
                        hit: pair.shown + 1,
                        frame: depth,
                        function: frame.function.to_owned(),
                        frame_line: frame.line,
                        hits: 1,
                    });
                }
                _ if !counts => {}
                Verdict::Right => report.counts.right += 1,
                Verdict::Unavailable => {
                    report.counts.unavailable += 1;
                    let name = variable.name;
                    report.unavailable.insert(if depth == 0 {
                        name.into()
                    } else {
                        format!("{}::{name}", frame.function)
                    });
                }
            }
        }
    }
    let variables = |hit: &Hit| hit.frames.iter().map(|frame| frame.variables.len()).sum::<usize>();
    let missed: Vec<&Hit> = wanted.iter().zip(stopped).filter(|(_, stopped)| !stopped).map(|(hit, _)| hit).collect();
    // A wrong value at some other hit takes the place of a missed one.
    report.counts.missed = missed.iter().copied().map(variables).sum::<usize>().saturating_sub(wrong_elsewhere);
    (report.hits, report.missed_hits) = (wanted.len(), missed.len());
    report
}
