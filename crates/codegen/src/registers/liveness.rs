//! Where each virtual register is live.
//!
//! Blocks' starts and instructions are numbered in layout order, and each number stands for four points. A
//! register's segments are found on demand by walking back from its uses, so the work is in step with its range.

use super::virtual_of;
use cranelift_entity::{EntityRef, SecondaryMap};
use mir::{Block, Code, Editor, InstId, Role, Value};
use std::cell::Cell;
use std::ops::Range;

pub type Point = u32;

/// Where moves go, before the instruction.
pub fn gap(index: u32) -> Point {
    index * 4
}

pub fn early(index: u32) -> Point {
    index * 4 + 1
}

/// The uses have been read, and the clobbers happen.
pub fn middle(index: u32) -> Point {
    index * 4 + 2
}

pub fn late(index: u32) -> Point {
    index * 4 + 3
}

pub fn index_at(point: Point) -> u32 {
    point / 4
}

pub fn is_gap(point: Point) -> bool {
    point.is_multiple_of(4)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Segment {
    pub start: Point,
    pub end: Point,
}

/// What one instruction does with one virtual register. A copy from the register to itself only reads it.
#[derive(Clone, Copy, Default)]
pub struct Mention {
    pub index: u32,
    pub reads: bool,
    pub writes: bool,
    pub is_early: bool,
    pub is_tied: bool,
}

#[derive(Default)]
pub struct Numbering {
    /// By index. A block's start has no instruction.
    entries: Vec<(Option<InstId>, Block)>,
    spans: SecondaryMap<Block, Range<u32>>,
}

impl Numbering {
    pub fn len(&self) -> u32 {
        self.entries.len() as u32
    }

    pub fn inst(&self, index: u32) -> Option<InstId> {
        self.entries[index as usize].0
    }

    pub fn block(&self, index: u32) -> Block {
        self.entries[index as usize].1
    }

    /// The indices of the block's start and its instructions.
    pub fn span(&self, block: Block) -> Range<u32> {
        self.spans[block].clone()
    }

    pub fn start(&self, block: Block) -> Point {
        gap(self.spans[block].start)
    }

    pub fn end(&self, block: Block) -> Point {
        gap(self.spans[block].end)
    }

    pub fn is_block_boundary(&self, point: Point) -> bool {
        is_gap(point) && self.entries.get(index_at(point) as usize).is_none_or(|entry| entry.0.is_none())
    }

    /// The blocks that share a point with the segment.
    pub fn blocks(&self, segment: Segment) -> impl Iterator<Item = Block> + '_ {
        std::iter::successors(Some(self.block(index_at(segment.start))), move |&block| {
            (self.end(block) < segment.end).then(|| self.block(self.spans[block].end))
        })
    }
}

/// The last queries that found a block to write the register, and to have it live on entry and on exit.
#[derive(Clone, Copy, Default)]
struct Marks {
    writes: u32,
    live_in: u32,
    live_out: u32,
    listed: u32,
}

#[derive(Default)]
pub struct Liveness {
    pub numbering: Numbering,
    /// Grouped by register, and in order within each group.
    mentions: Vec<Mention>,
    groups: Vec<Range<u32>>,
    /// By register: how many instructions write it, and the index of one.
    writes: Vec<(u32, u32)>,
    marks: Vec<Marks>,
    query: u32,
    pending: Vec<Block>,
    /// The indices at which the blocks of the current query start.
    touched: Vec<u32>,
    /// Each operand in the order of the code, before they are grouped.
    found: Vec<(Value, u32, Role)>,
}

thread_local! {
    /// The buffers of the last analysis. Every function needs several.
    static SPARE: Cell<Liveness> = Cell::default();
}

impl Liveness {
    pub fn new(function: &Editor) -> Self {
        let (code, mut this) = (function.code(), SPARE.take());
        let Liveness { numbering, mentions, groups, writes, marks, found, query, .. } = &mut this;
        numbering.entries.clear();
        numbering.spans.clear();
        for block in code.blocks() {
            let start = numbering.len();
            numbering.entries.push((None, block));
            for inst in code.insts(block) {
                let stays = code[inst].as_copy().is_some_and(|(to, from)| to.place == from.place);
                for reg in code[inst].regs().skip(usize::from(stays)) {
                    found.extend(virtual_of(reg).map(|register| (register, numbering.len(), reg.role)));
                }
                numbering.entries.push((Some(inst), block));
            }
            numbering.spans[block] = start..numbering.len();
        }

        reset(groups, function.values.len());
        found.iter().for_each(|mention| groups[mention.0.index()].end += 1);
        let mut total = 0;
        for group in groups.iter_mut() {
            total += std::mem::replace(group, total..total).end;
        }
        reset(mentions, found.len());
        reset(writes, groups.len());
        for (register, index, role) in found.drain(..) {
            let group = &mut groups[register.index()];
            if group.start == group.end || mentions[group.end as usize - 1].index != index {
                group.end += 1;
            }
            let mention = &mut mentions[group.end as usize - 1];
            mention.index = index;
            mention.reads |= matches!(role, Role::Use | Role::Tied(_));
            if matches!(role, Role::Def | Role::EarlyDef) {
                mention.writes = true;
                writes[register.index()] = (writes[register.index()].0 + 1, index);
            }
            mention.is_early |= role == Role::EarlyDef;
            mention.is_tied |= matches!(role, Role::Tied(_));
        }
        reset(marks, code.block_limit());
        *query = 0;
        this
    }

    /// Leaves its buffers to the next analysis on this thread.
    pub fn recycle(self) {
        SPARE.set(self);
    }

    pub fn mentions(&self, register: Value) -> &[Mention] {
        let group = &self.groups[register.index()];
        &self.mentions[group.start as usize..group.end as usize]
    }

    /// The one instruction that writes the register, if there is only one.
    pub fn only_definition(&self, register: Value) -> Option<InstId> {
        let (count, index) = self.writes[register.index()];
        self.numbering.inst(index).filter(|_| count == 1)
    }

    /// The register's range, in order. A segment starts at a write or, in a gap, at the start of a block, and one
    /// that starts at a write ends within its block.
    pub fn segments(&mut self, code: &Code, register: Value, segments: &mut Vec<Segment>) {
        self.mark_blocks(code, register);
        segments.clear();
        let mut mentions = self.mentions(register).iter().peekable();
        for &first in &self.touched {
            let block = self.numbering.block(first);
            let (marks, end) = (self.marks[block.index()], self.numbering.end(block));
            let continues = segments.last().is_some_and(|last| last.end == gap(first) && is_gap(last.start));
            if marks.live_in == self.query && !continues {
                segments.push(Segment { start: gap(first), end: gap(first) });
            }
            while let Some(mention) = mentions.next_if(|mention| gap(mention.index) < end) {
                let written = if mention.is_early { early(mention.index) } else { late(mention.index) };
                if let Some(last) = segments.last_mut().filter(|_| mention.reads) {
                    last.end = if mention.is_tied && mention.writes { written } else { middle(mention.index) };
                }
                if mention.writes {
                    segments.push(Segment { start: written, end: gap(mention.index + 1) });
                }
            }
            if let Some(last) = segments.last_mut().filter(|_| marks.live_out == self.query) {
                last.end = end;
            }
        }
    }

    fn mark_blocks(&mut self, code: &Code, register: Value) {
        self.query += 1;
        self.touched.clear();
        let Liveness { numbering, marks, pending, touched, query, .. } = self;
        let mut list = |marks: &mut Marks, block| {
            if std::mem::replace(&mut marks.listed, *query) != *query {
                touched.push(numbering.spans[block].start);
            }
        };
        let group = &self.groups[register.index()];
        for mention in &self.mentions[group.start as usize..group.end as usize] {
            let block = numbering.block(mention.index);
            let marks = &mut marks[block.index()];
            list(marks, block);
            if mention.reads && marks.writes != *query && std::mem::replace(&mut marks.live_in, *query) != *query {
                pending.push(block);
            }
            if mention.writes {
                marks.writes = *query;
            }
        }
        while let Some(block) = pending.pop() {
            for predecessor in code.predecessors(block) {
                let marks = &mut marks[predecessor.index()];
                list(marks, predecessor);
                marks.live_out = *query;
                if marks.writes != *query && std::mem::replace(&mut marks.live_in, *query) != *query {
                    pending.push(predecessor);
                }
            }
        }
        touched.sort_unstable();
    }
}

fn reset<T: Clone + Default>(buffer: &mut Vec<T>, length: usize) {
    buffer.clear();
    buffer.resize(length, T::default());
}

/// Whether sorted segments cover a point.
pub fn covers(segments: &[Segment], point: Point) -> bool {
    segments.get(segments.partition_point(|segment| segment.end <= point)).is_some_and(|next| next.start <= point)
}

/// Adds a segment after the others, as part of the last if the two touch.
pub fn extend(segments: &mut Vec<Segment>, segment: Segment) {
    match segments.last_mut() {
        Some(last) if last.end >= segment.start => last.end = last.end.max(segment.end),
        _ => segments.push(segment),
    }
}
