//! The parts into which the ranges of virtual registers are divided.

use super::costs::Costs;
use crate::registers::liveness::{Liveness, Numbering, Point, Segment, covers, extend, gap, index_at, is_gap};
use body::entities;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use ir::Type;
use mir::{Class, Code, Constraint, Editor, InstId, Op, Place, Register, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::BTreeMap;

entities! {
    IntervalId "interval";
}

/// What a `keep` counts for, beside a real use.
const KEEP_COST: f32 = 1.0 / 64.0;
/// Added to each length, so that among short intervals the number of uses decides.
const LENGTH_BIAS: f32 = 100.0;

#[derive(Clone, Copy)]
pub struct Use {
    pub index: u32,
    pub reads: bool,
    pub writes: bool,
    /// It has no code, so any place will do.
    pub is_free: bool,
    /// It copies from or to another place.
    pub is_copy: bool,
    /// How often it runs, times how much it matters.
    pub cost: f32,
}

/// What is tried next if an interval gets no register.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// It waits until the others have their registers, which shows what it must avoid.
    Fresh,
    Divide,
    /// It spans one instruction, and must have a register.
    Minimal,
}

pub struct Interval {
    pub owner: Value,
    pub segments: SmallVec<[Segment; 2]>,
    pub uses: SmallVec<[Use; 2]>,
    /// With none, it is in its owner's slot, or computed again when it is needed.
    pub register: Option<Register>,
    pub is_spilled: bool,
    pub stage: Stage,
    /// How many divisions led to it.
    pub depth: u8,
    /// It may evict intervals of less weight.
    pub weight: f32,
}

impl Interval {
    pub fn length(&self) -> u32 {
        self.segments.iter().map(|segment| segment.end - segment.start).sum()
    }

    pub fn hull(&self) -> Segment {
        Segment { start: self.segments[0].start, end: self.segments[self.segments.len() - 1].end }
    }

    /// What it would cost to keep it in memory.
    pub fn cost(&self) -> f32 {
        self.uses.iter().map(|used| used.cost * (u8::from(used.reads) + u8::from(used.writes)) as f32).sum()
    }

    pub fn needs_register(&self) -> bool {
        self.uses.iter().any(|used| !used.is_free)
    }
}

/// A virtual register.
#[derive(Clone)]
pub struct Owner {
    pub class: Class,
    /// Wide enough for every value that it holds.
    pub ty: Type,
    /// Its only definition, if that can run again.
    pub constant: Option<InstId>,
    pub is_written_once: bool,
    /// The interval that it started as.
    pub first: IntervalId,
}

/// A place where a value passes between an interval and another of the same owner.
pub struct Border {
    pub inside: Point,
    pub neighbour: IntervalId,
    pub frequency: f32,
    pub is_entry: bool,
}

pub struct Intervals {
    pub all: PrimaryMap<IntervalId, Interval>,
    owners: SecondaryMap<Value, Option<Owner>>,
    /// For each divided owner, its segments by their starts.
    divided: FxHashMap<Value, BTreeMap<Point, (Point, IntervalId)>>,
}

impl Intervals {
    pub fn new(function: &Editor, liveness: &mut Liveness, costs: &Costs) -> Self {
        let code = function.code();
        let mut this = Intervals {
            all: PrimaryMap::new(),
            owners: SecondaryMap::with_capacity(function.values.len()),
            divided: FxHashMap::default(),
        };
        let (mut found, mut uses) = (Vec::new(), Vec::new());
        for (owner, data) in function.values.iter() {
            if liveness.mentions(owner).is_empty() {
                continue;
            }
            let Constraint::Class(class) = data.constraint else { panic!("selection gave {owner} no class") };
            liveness.segments(code, owner, &mut found);
            found.dedup_by(|next, last| (last.end == next.start).then(|| last.end = next.end).is_some());

            let (mut ty, mut is_renamed) = (data.ty, false);
            uses.clear();
            for mention in liveness.mentions(owner) {
                let inst = &code[liveness.numbering.inst(mention.index).expect("an instruction mentions it")];
                for value in inst.regs().filter(|reg| reg.place == Place::Virtual(owner)).filter_map(|reg| reg.value) {
                    ty = std::cmp::max_by_key(function.values[value].ty, ty, |ty| ty.bytes());
                }
                let is_name = inst.as_copy().is_some_and(|(to, from)| to.place == from.place);
                let is_free = is_name || inst.is_undef();
                let is_copy = inst.op == Op::Copy && !is_name;
                is_renamed |= is_name;
                let importance = match inst.op {
                    _ if is_free => 0.0,
                    Op::Generic(ir::Op::Keep(..)) => KEEP_COST,
                    _ => 1.0,
                };
                let cost = importance * costs.block(liveness.numbering.block(mention.index));
                uses.push(Use {
                    index: mention.index,
                    reads: mention.reads,
                    writes: mention.writes,
                    is_free,
                    is_copy,
                    cost,
                });
            }
            let definition = liveness.only_definition(owner);
            let is_variable = function.frame.homes[owner].is_some();
            let constant = definition.filter(|&inst| code[inst].is_rematerialisable() && !is_renamed && !is_variable);
            let ty = if ty.bytes() < 4 && ty.is_int() { Type::I32 } else { ty };
            let first = this.all.next_key();
            this.owners[owner] = Some(Owner { class, ty, constant, is_written_once: definition.is_some(), first });
            this.add(owner, &found, &uses, 0);
        }
        this
    }

    pub fn owner(&self, register: Value) -> &Owner {
        self.owners[register].as_ref().expect("the register is mentioned")
    }

    pub fn owners(&self) -> impl Iterator<Item = (Value, &Owner)> {
        self.owners.iter().filter_map(|(register, owner)| Some((register, owner.as_ref()?)))
    }

    /// The interval that holds a register at a point where it is live.
    pub fn at(&self, owner: Value, point: Point) -> Option<IntervalId> {
        match self.divided.get(&owner) {
            Some(parts) => parts.range(..=point).next_back().filter(|part| part.1.0 > point).map(|part| part.1.1),
            None => Some(self.owner(owner).first),
        }
    }

    /// A register's whole range, in order.
    pub fn parts(&self, owner: Value) -> Vec<(Segment, IntervalId)> {
        let first = self.owner(owner).first;
        match self.divided.get(&owner) {
            Some(parts) => parts.iter().map(|(&start, &(end, id))| (Segment { start, end }, id)).collect(),
            None => self.all[first].segments.iter().map(|&segment| (segment, first)).collect(),
        }
    }

    pub fn is_divided(&self, owner: Value) -> bool {
        self.divided.contains_key(&owner)
    }

    /// Moves the parts of an interval that lie in each region to a new interval. The regions share no point, and
    /// each shares some with the interval. What is left keeps the old number, and may be empty.
    pub fn divide(&mut self, id: IntervalId, regions: &[Vec<Segment>]) -> Vec<IntervalId> {
        let mut cuts: Vec<(Segment, usize)> = Vec::new();
        for (part, region) in regions.iter().enumerate() {
            cuts.extend(region.iter().map(|&segment| (segment, part)));
        }
        cuts.sort_unstable();
        let rest = regions.len();
        let mut parts = vec![(Vec::new(), Vec::new()); rest + 1];
        let old = &mut self.all[id];
        let (owner, depth) = (old.owner, old.depth.saturating_add(1));
        let map = self.divided.entry(owner).or_default();
        let mut uses = std::mem::take(&mut old.uses).into_iter().peekable();
        let mut next = 0;
        for Segment { mut start, end: last } in std::mem::take(&mut old.segments) {
            map.remove(&start);
            while start < last {
                next += cuts[next..].iter().take_while(|cut| cut.0.end <= start).count();
                let (end, part) = match cuts.get(next) {
                    Some(&(cut, part)) if cut.start <= start => (cut.end.min(last), part),
                    Some(&(cut, _)) => (cut.start.min(last), rest),
                    None => (last, rest),
                };
                extend(&mut parts[part].0, Segment { start, end });
                parts[part].1.extend(std::iter::from_fn(|| uses.next_if(|used| gap(used.index) < end)));
                start = end;
            }
        }
        let (segments, uses) = parts.pop().expect("the rest is last");
        (old.segments, old.uses, old.depth) = (segments.into(), uses.into(), depth);
        self.weigh(id);
        let new: Vec<_> = parts.into_iter().map(|(segments, uses)| self.add(owner, &segments, &uses, depth)).collect();
        let map = self.divided.entry(owner).or_default();
        for &part in new.iter().chain([&id]) {
            map.extend(self.all[part].segments.iter().map(|segment| (segment.start, (segment.end, part))));
        }
        new
    }

    pub fn borders(&self, id: IntervalId, code: &Code, numbering: &Numbering, costs: &Costs) -> Vec<Border> {
        let Interval { owner, ref segments, .. } = self.all[id];
        let mut borders = Vec::new();
        if !self.is_divided(owner) {
            return borders;
        }
        let mut add = |inside, outside, frequency, is_entry| {
            if !covers(segments, outside) {
                borders.extend(self.at(owner, outside).map(|neighbour| Border {
                    inside,
                    neighbour,
                    frequency,
                    is_entry,
                }));
            }
        };
        for &segment in segments {
            let frequency = |point| costs.block(numbering.block(index_at(point)));
            if is_gap(segment.start) && !numbering.is_block_boundary(segment.start) {
                add(segment.start, segment.start - 1, frequency(segment.start), true);
            }
            if !numbering.is_block_boundary(segment.end) {
                add(segment.end - 1, segment.end, frequency(segment.end), false);
            }
            for block in numbering.blocks(segment) {
                let (start, end) = (numbering.start(block), numbering.end(block));
                for &edge in code.incoming(block).iter().filter(|_| start >= segment.start) {
                    add(start, numbering.end(code.source(edge)) - 1, costs.edge(edge), true);
                }
                for &edge in code.outgoing(block).iter().filter(|_| end <= segment.end) {
                    add(end - 1, numbering.start(code.target(edge)), costs.edge(edge), false);
                }
            }
        }
        borders
    }

    /// The weight of an interval with this cost and length. The root keeps a long, busy interval from yielding to every
    /// short one.
    pub fn density(&self, owner: Value, cost: f32, length: u32) -> f32 {
        let discount = if self.owner(owner).constant.is_some() { 0.25 } else { 1.0 };
        discount * cost / (length as f32 + LENGTH_BIAS).sqrt()
    }

    fn add(&mut self, owner: Value, segments: &[Segment], uses: &[Use], depth: u8) -> IntervalId {
        let (segments, uses, stage) = (SmallVec::from_slice(segments), SmallVec::from_slice(uses), Stage::Fresh);
        let id = self.all.push(Interval {
            owner,
            segments,
            uses,
            register: None,
            is_spilled: false,
            stage,
            depth,
            weight: 0.0,
        });
        self.weigh(id);
        id
    }

    fn weigh(&mut self, id: IntervalId) {
        let interval = &self.all[id];
        self.all[id].weight = self.density(interval.owner, interval.cost(), interval.length());
    }
}
