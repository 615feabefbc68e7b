//! Decides which hit of the reference each hit of the tested build is.
//!
//! A breakpoint may fire at only some of a line's hits, or at another stop of the line, and what it shows there is
//! true. So hits are paired in the way that is kindest to the compiler, but always in order and never twice, and no
//! more are skipped than the counts allow. That leaves no room for a value from the previous iteration.

use super::compare::{callers_differ, mistakes};
use crate::process::Address;
use crate::trace::Stream;

/// What a pairing costs. Each outweighs any likely sum of those below it.
const OTHER_CALLERS: u64 = 1 << 44;
const WRONG_HIT: u64 = 1 << 32;
const UNDECIDED: u64 = 1 << 20;
const WRONG_VARIABLE: u64 = 1;

/// A hit of the tested build, and the stream and the hit of the reference that it is taken to be.
#[derive(Clone, Copy)]
pub struct Pair {
    pub shown: usize,
    pub stream: usize,
    pub truth: usize,
}

struct Alignment {
    cost: u64,
    pairs: Vec<Pair>,
    has_wrong: bool,
}

/// Some of the tested hits, by position, and how many there were including those not recorded.
struct Group {
    hits: Vec<usize>,
    count: usize,
}

pub fn in_order(truth: &Stream, shown: &Stream) -> Vec<Pair> {
    (0..truth.hits.len().min(shown.hits.len())).map(|hit| Pair { shown: hit, stream: 0, truth: hit }).collect()
}

/// The first of `truths` is the line's breakpoint in the reference, and the rest are its other stops.
pub fn align(truths: &[Stream], shown: &Stream) -> Vec<Pair> {
    let best = |group: &Group| {
        let alignments = (0..truths.len()).map(|stream| align_group(truths, stream, shown, group));
        // A stop that the reference reaches too seldom would explain nothing, at no cost.
        let unexplained = |stream: usize| !truths[stream].cut_short && truths[stream].count < group.count;
        let ranked = alignments.enumerate().min_by_key(|(stream, it)| (unexplained(*stream), it.cost / UNDECIDED));
        ranked.map(|(_, alignment)| alignment)
    };
    let Some(whole) = best(&Group { hits: (0..shown.hits.len()).collect(), count: shown.count }) else {
        return Vec::new();
    };
    let same_hits = !shown.cut_short && shown.count == truths[0].count && truths.len() == 1;
    if !whole.has_wrong || same_hits || shown.counts.len() == 1 {
        return whole.pairs;
    }
    // Each address may be a different stop of the line, or fire for the same arrival as another.
    let mut addresses: Vec<Address> = shown.hits.iter().map(|hit| hit.address).collect();
    addresses.sort_unstable();
    addresses.dedup();
    let groups = addresses.iter().map(|address| Group {
        hits: (0..shown.hits.len()).filter(|&hit| shown.hits[hit].address == *address).collect(),
        count: shown.counts.get(address).copied().unwrap_or(0),
    });
    let mut pairs: Vec<Pair> = groups.filter_map(|group| best(&group)).flat_map(|alignment| alignment.pairs).collect();
    pairs.sort_by_key(|pair| pair.shown);
    pairs
}

/// The cheapest pairing of a group with one stream, by dynamic programming over the hits consumed from each.
fn align_group(truths: &[Stream], stream: usize, shown: &Stream, group: &Group) -> Alignment {
    let truth = &truths[stream];
    let (rows, columns) = (group.hits.len(), truth.hits.len());
    let may_skip_truth = if truth.cut_short { usize::MAX } else { truth.count.saturating_sub(group.count) };
    let may_skip_shown = if truth.cut_short { 0 } else { group.count.saturating_sub(truth.count) };
    // What it costs to pair two hits, and whether they are then judged.
    let pairing = |row: usize, column: usize| {
        let (true_hit, hit) = (&truth.hits[column], &shown.hits[group.hits[row]]);
        let (wrong, other_callers) = (mistakes(true_hit, hit), callers_differ(true_hit, hit));
        let cost = OTHER_CALLERS * u64::from(other_callers) + WRONG_HIT * wrong.min(1) + WRONG_VARIABLE * wrong;
        // The hit may well be one that came after the reference's breakpoint was removed.
        let undecided = truth.cut_short && wrong > 0 && (other_callers || !shown.cut_short);
        (cost, wrong > 0, undecided)
    };

    #[derive(Clone, Copy)]
    enum Step {
        Pair { wrong: bool, undecided: bool },
        SkipTruth,
        SkipShown,
    }
    let mut table = vec![vec![(0, Step::SkipTruth); columns + 1]; rows + 1];
    for row in (0..rows).rev() {
        table[row][columns].0 = if truth.cut_short { 2 * OTHER_CALLERS * (rows - row) as u64 } else { 0 };
        for column in (0..columns).rev() {
            if column.saturating_sub(row) > may_skip_truth || row.saturating_sub(column) > may_skip_shown {
                table[row][column].0 = u64::MAX;
                continue;
            }
            let (cost, wrong, undecided) = pairing(row, column);
            let cost = if undecided { cost - WRONG_HIT + UNDECIDED } else { cost };
            let mut best = (table[row + 1][column + 1].0.saturating_add(cost), Step::Pair { wrong, undecided });
            if column >= row && column - row < may_skip_truth && table[row][column + 1].0 < best.0 {
                best = (table[row][column + 1].0, Step::SkipTruth);
            }
            if row >= column && row - column < may_skip_shown && table[row + 1][column].0 < best.0 {
                best = (table[row + 1][column].0, Step::SkipShown);
            }
            table[row][column] = best;
        }
    }

    let mut alignment = Alignment { cost: table[0][0].0, pairs: Vec::new(), has_wrong: false };
    let (mut row, mut column) = (0, 0);
    while row < rows && column < columns {
        match table[row][column].1 {
            Step::Pair { wrong, undecided } => {
                alignment.pairs.extend((!undecided).then_some(Pair { shown: group.hits[row], stream, truth: column }));
                alignment.has_wrong |= wrong;
                (row, column) = (row + 1, column + 1);
            }
            Step::SkipTruth => column += 1,
            Step::SkipShown => row += 1,
        }
    }
    alignment
}
