//! Turns a switch into a binary search whose leaves are comparisons, bit tests and jump tables.
//!
//! The switch's own edges carry records and phi inputs, so each stays the last step of every path to its target.

use super::Builder;
use body::{Instruction, Likelihood};
use ir::{Attributes, Binary, Condition, Detail, Op};
use mir::{Block, Edge, Inst, Value};
use std::sync::Arc;

const TABLE_MINIMUM: usize = 4;
/// A table may have this many entries for each range of cases in it.
const TABLE_SPARSENESS: u128 = 10;
const TABLE_SPARSENESS_FOR_SIZE: u128 = 3;
const BIT_TEST_EXITS: usize = 2;
/// Up to this many clusters are tried one by one.
const LINEAR_SEARCH: usize = 3;
const DEFAULT: usize = 0;

/// Consecutive values, taken as signed, that leave by the same edge of the switch.
#[derive(Clone, Copy)]
struct Range {
    low: i128,
    high: i128,
    exit: usize,
}

/// Neighbouring ranges that one test tells apart.
#[derive(Clone, Copy)]
enum Cluster<'a> {
    Range(&'a Range),
    Bits(&'a [Range]),
    Table(&'a [Range]),
}

impl Cluster<'_> {
    fn bounds(self) -> (i128, i128) {
        match self {
            Cluster::Range(range) => (range.low, range.high),
            Cluster::Bits(ranges) | Cluster::Table(ranges) => (ranges[0].low, ranges[ranges.len() - 1].high),
        }
    }
}

/// Where a test leads.
#[derive(Clone, Copy)]
enum Next {
    Exit(usize),
    Test(Block),
}

struct Search {
    value: Value,
    default_is_unreachable: bool,
    /// Each new block with where its edges lead, in order.
    edges: Vec<(Block, Next)>,
    /// The last block so far, in layout order.
    last: Block,
}

pub(super) fn switch(builder: &mut Builder, inst: &Inst, value: Value) {
    let Some(Detail::Cases(cases)) = inst.detail.as_deref() else { unreachable!("a switch has cases") };
    let ty = builder.ty(value);
    let block = builder.function.code().block_of(builder.cursor).expect("the cursor is in a block");
    let exits = builder.function.take_outgoing(block);
    let code = builder.function.code();
    let default = code.first_after_phis(code.target(exits[DEFAULT]));
    let default_is_unreachable = builder.context.optimise && code[default].op == mir::Op::Generic(Op::Unreachable);
    let mut ranges: Vec<Range> = cases
        .iter()
        .map(|&(case, exit)| Range { low: ty.signed(case), high: ty.signed(case), exit: exit as usize })
        .filter(|range| range.exit != DEFAULT || default_is_unreachable)
        .collect();
    ranges.sort_unstable_by_key(|range| range.low);
    ranges.dedup_by(|next, range| {
        let joins = next.exit == range.exit && next.low - 1 == range.high;
        range.high = if joins { next.high } else { range.high };
        joins
    });
    let mut search = Search { value, default_is_unreachable, edges: Vec::new(), last: block };
    let most = (u128::MAX >> (128 - ty.bits()) >> 1) as i128;
    bisect(builder, &mut search, block, &cluster(builder, &ranges), (-most - 1, most));
    connect(builder, &search, &exits);
}

/// Grows each cluster for as long as it stays dense.
fn cluster<'r>(builder: &Builder, mut ranges: &'r [Range]) -> Vec<Cluster<'r>> {
    let has = |attribute| builder.function.signature.attributes.contains(attribute);
    let can_land = !has(Attributes::MARK_BRANCH_TARGETS) || builder.rules.target.has_unchecked_jumps();
    let may_tabulate = can_land && !has(Attributes::NO_JUMP_TABLES);
    let sparseness = if builder.context.for_size { TABLE_SPARSENESS_FOR_SIZE } else { TABLE_SPARSENESS };
    let mut clusters = Vec::new();
    while let Some(first) = ranges.first() {
        let span = |range: &Range| range.high.abs_diff(first.low);
        let dense = |&(index, range): &(usize, &Range)| span(range) < sparseness * (index as u128 + 1);
        let is_dense = ranges.len() >= TABLE_MINIMUM && dense(&(ranges.len() - 1, &ranges[ranges.len() - 1]));
        let table = match (may_tabulate, is_dense) {
            (false, _) => 0,
            (true, true) => ranges.len(),
            (true, false) => ranges.iter().enumerate().take_while(dense).count(),
        };
        let mut exits = Vec::new();
        let fits = |range: &&Range| {
            exits.extend(Some(range.exit).filter(|exit| !exits.contains(exit)));
            span(range) < builder.pointer().bits().into() && exits.len() <= BIT_TEST_EXITS
        };
        let bits = ranges.iter().take_while(fits).count();
        let (count, cluster) = if table >= TABLE_MINIMUM && table > bits {
            (table, Cluster::Table(&ranges[..table]))
        } else if bits > 2 * distinct_exits(&ranges[..bits]).len() || bits >= TABLE_MINIMUM {
            (bits, Cluster::Bits(&ranges[..bits]))
        } else {
            (1, Cluster::Range(first))
        };
        clusters.push(cluster);
        ranges = &ranges[count..];
    }
    clusters
}

/// Fills `block`, which the value reaches only if it is within `bounds`.
fn bisect(builder: &mut Builder, search: &mut Search, mut block: Block, clusters: &[Cluster], bounds: (i128, i128)) {
    enter(builder, block);
    if clusters.len() > LINEAR_SEARCH {
        let (below, above) = clusters.split_at(clusters.len() / 2);
        let (pivot, _) = above[0].bounds();
        let is_below = builder.compare_with(Condition::SLt, search.value, pivot as u128);
        builder.terminate(mir::Op::Generic(Op::Branch), &[is_below]);
        for (clusters, bounds) in [(below, (bounds.0, pivot - 1)), (above, (pivot, bounds.1))] {
            let side = new_test(builder, search);
            search.edges.push((block, Next::Test(side)));
            bisect(builder, search, side, clusters, bounds);
        }
        return;
    }
    if clusters.is_empty() {
        return jump(builder, search, block, DEFAULT);
    }
    for (index, &cluster) in clusters.iter().enumerate() {
        let is_last = index + 1 == clusters.len();
        let (low, high) = cluster.bounds();
        let offset = builder.with_constant(Binary::Sub, search.value, low as u128);
        if (low, high) == bounds || (is_last && search.default_is_unreachable) {
            return dispatch(builder, search, block, cluster, offset);
        }
        let is_inside = match high.abs_diff(low) {
            0 => builder.compare_with(Condition::Eq, search.value, low as u128),
            span => builder.compare_with(Condition::ULe, offset, span),
        };
        builder.terminate(mir::Op::Generic(Op::Branch), &[is_inside]);
        if let Cluster::Range(range) = cluster {
            search.edges.push((block, Next::Exit(range.exit)));
        } else {
            let inside = new_test(builder, search);
            search.edges.push((block, Next::Test(inside)));
            dispatch(builder, search, inside, cluster, offset);
        }
        block = otherwise(builder, search, block, is_last);
    }
}

/// Fills `block`, which the value reaches only if it is within the cluster, `offset` past its start.
fn dispatch(builder: &mut Builder, search: &mut Search, mut block: Block, cluster: Cluster, offset: Value) {
    enter(builder, block);
    let (low, high) = cluster.bounds();
    let offsets = |range: &Range| range.low.abs_diff(low)..=range.high.abs_diff(low);
    let index = builder.resize(offset, builder.pointer(), false);
    match cluster {
        Cluster::Range(range) => jump(builder, search, block, range.exit),
        Cluster::Bits(ranges) => {
            let exits = distinct_exits(ranges);
            for (&exit, is_last) in exits.iter().zip((1..).map(|count| count == exits.len())) {
                let members = ranges.iter().filter(|range| range.exit == exit).flat_map(offsets);
                let members = builder.constant(builder.pointer(), members.map(|member| 1u128 << member).sum());
                let shifted = builder.binary(Binary::LShr, members, index);
                let bit = builder.with_constant(Binary::And, shifted, 1u32);
                let is_member = builder.compare_with(Condition::Ne, bit, 0);
                builder.terminate(mir::Op::Generic(Op::Branch), &[is_member]);
                search.edges.push((block, Next::Exit(exit)));
                block = otherwise(builder, search, block, is_last);
            }
        }
        Cluster::Table(ranges) => {
            let gap = if search.default_is_unreachable { ranges[0].exit } else { DEFAULT };
            let mut table = vec![gap; high.abs_diff(low) as usize + 1];
            for range in ranges {
                offsets(range).for_each(|offset| table[offset as usize] = range.exit);
            }
            let mut exits = table.clone();
            exits.sort_unstable();
            exits.dedup();
            let position = |exit: &usize| exits.partition_point(|other| other < exit) as u32;
            let cases = (0..).zip(table.iter().map(position)).collect();
            builder.terminate(mir::Op::JumpTable, &[index]);
            builder.function[builder.cursor].detail = Some(Arc::new(Detail::Cases(cases)));
            search.edges.extend(exits.into_iter().map(|exit| (block, Next::Exit(exit))));
        }
    }
}

/// Adds the edge that a failed test takes, and goes on in the block for the next test.
fn otherwise(builder: &mut Builder, search: &mut Search, block: Block, is_last: bool) -> Block {
    if is_last {
        search.edges.push((block, Next::Exit(DEFAULT)));
        return block;
    }
    let next = new_test(builder, search);
    search.edges.push((block, Next::Test(next)));
    enter(builder, next);
    next
}

fn jump(builder: &mut Builder, search: &mut Search, block: Block, exit: usize) {
    builder.terminate(mir::Op::Generic(Op::Jump), &[]);
    search.edges.push((block, Next::Exit(exit)));
}

fn enter(builder: &mut Builder, block: Block) {
    builder.cursor = builder.function.code().terminator(block);
}

fn new_test(builder: &mut Builder, search: &mut Search) -> Block {
    search.last = new_block(builder, search.last);
    search.last
}

fn new_block(builder: &mut Builder, after: Block) -> Block {
    builder.function.add_block_after(after, Inst::jump())
}

/// An exit that one test takes leaves that test. Any other leaves a block of its own, where its tests meet.
fn connect(builder: &mut Builder, search: &Search, exits: &[Edge]) {
    let mut takers = vec![0; exits.len()];
    for &(_, next) in &search.edges {
        if let Next::Exit(exit) = next {
            takers[exit] += 1;
        }
    }
    builder.lost_edges |= takers.contains(&0);
    let mut meet = |(&edge, takers): (&Edge, usize)| {
        let block = (takers != 1).then(|| new_block(builder, search.last))?;
        builder.function.attach_source(edge, block);
        Some(block)
    };
    let meetings: Vec<Option<Block>> = exits.iter().zip(takers).map(&mut meet).collect();
    for &(block, next) in &search.edges {
        let (to, likelihood) = match next {
            Next::Test(test) => (test, Likelihood::Even),
            Next::Exit(exit) if let Some(meeting) = meetings[exit] => {
                (meeting, builder.function.code().likelihood(exits[exit]))
            }
            Next::Exit(exit) => {
                builder.function.attach_source(exits[exit], block);
                continue;
            }
        };
        builder.function.add_edge(block, to, likelihood);
    }
}

fn distinct_exits(ranges: &[Range]) -> Vec<usize> {
    let mut exits: Vec<usize> = ranges.iter().map(|range| range.exit).collect();
    exits.sort_unstable();
    exits.dedup();
    exits
}
