//! Divides an interval that gets no register into parts that may.

use super::Allocator;
use super::assign::Hints;
use super::intervals::{IntervalId, Stage, Use};
use super::region::Network;
use super::slots::is_own_keep;
use crate::registers::liveness::{Segment, extend, gap, middle};
use body::Loop;
use mir::{Inst, Op, Place, Role};
use std::collections::{BTreeMap, BTreeSet};

/// After this many divisions an interval is no longer searched for loops and regions.
const DEPTH_LIMIT: u8 = 6;
/// Each search of an interval with more points than this is costly, so it gets half as many.
const LONG: u32 = 8000;
/// An interval with more points than this for each use is not searched at all, which keeps the time in step with the code.
const POINTS_PER_USE: usize = 8000;

impl Allocator<'_> {
    pub fn split(&mut self, id: IntervalId) {
        let interval = &self.intervals.all[id];
        // A watchpoint stays on the address where it finds its variable, so that must be the only one.
        if self.function.frame.homes[interval.owner].is_some() {
            return self.spill(id);
        }
        let limit = if interval.length() > LONG { DEPTH_LIMIT / 2 } else { DEPTH_LIMIT };
        let is_sparse = interval.length() as usize > POINTS_PER_USE * interval.uses.len();
        let is_searched = self.setting.optimise && interval.depth < limit && !is_sparse;
        if !(is_searched && (self.split_loops(id) || self.split_region(id)) || self.split_blocks(id)) {
            self.spill(id);
        }
    }

    /// Sets apart the outermost loops in which the interval is used densely enough to evict others.
    fn split_loops(&mut self, id: IntervalId) -> bool {
        let (interval, numbering) = (&self.intervals.all[id], &self.liveness.numbering);
        if self.is_local(id) || interval.depth > 1 {
            return false;
        }
        let around = |block| std::iter::successors(self.loops.innermost(block), |&inner| self.loops.parent(inner));
        let mut parts = BTreeMap::<Loop, (f32, Vec<Segment>)>::new();
        for used in interval.uses.iter().filter(|used| !used.is_free) {
            let cost = used.cost * f32::from(u8::from(used.reads) + u8::from(used.writes));
            around(numbering.block(used.index)).for_each(|this| parts.entry(this).or_default().0 += cost);
        }
        if parts.is_empty() {
            return false;
        }
        for &segment in &interval.segments {
            for block in numbering.blocks(segment) {
                let (start, end) = (numbering.start(block).max(segment.start), numbering.end(block).min(segment.end));
                for this in around(block) {
                    parts.entry(this).and_modify(|part| extend(&mut part.1, Segment { start, end }));
                }
            }
        }
        let (mut chosen, mut regions, whole) = (BTreeSet::new(), Vec::new(), interval.length());
        for (this, (cost, segments)) in parts.into_iter().rev() {
            let length = segments.iter().map(|segment| segment.end - segment.start).sum();
            let weight = self.intervals.density(interval.owner, cost, length);
            // Where a register is free, the search for a region finds it and more.
            if length < whole
                && !around(self.loops.header(this)).any(|outer| chosen.contains(&outer))
                && self.cheapest_eviction(id, &segments, weight, &Hints::default()).is_some_and(|it| !it.1.is_empty())
            {
                chosen.insert(this);
                regions.push(segments);
            }
        }
        if regions.is_empty() {
            return false;
        }
        self.intervals.divide(id, &regions).into_iter().for_each(|part| self.enqueue(part));
        self.defer(id);
        true
    }

    /// Gives the interval the register that does most for it, wherever that is free and pays.
    fn split_region(&mut self, id: IntervalId) -> bool {
        // One use that does not repeat gains nothing from a register that it must load first.
        let runs = |used: &Use| 1 + self.loops.depth(self.liveness.numbering.block(used.index));
        if self.intervals.all[id].uses.iter().filter(|used| !used.is_free).map(runs).sum::<u32>() < 2 {
            return false;
        }
        let Some((register, region)) = Network::new(self, id).best_region(self, id) else { return false };
        let part = self.intervals.divide(id, &[region])[0];
        self.assign(part, register);
        self.defer(id);
        true
    }

    /// Sets apart each run of uses within a block.
    fn split_blocks(&mut self, id: IntervalId) -> bool {
        if self.is_local(id) || !self.setting.optimise {
            return false;
        }
        let numbering = &self.liveness.numbering;
        let uses: Vec<_> =
            self.intervals.all[id].uses.iter().filter(|used| !used.is_free).map(|used| used.index).collect();
        let runs = uses.chunk_by(|&a, &b| numbering.block(a) == numbering.block(b)).filter(|run| run.len() > 1);
        let regions: Vec<_> =
            runs.map(|run| vec![Segment { start: gap(run[0]), end: gap(run[run.len() - 1] + 1) }]).collect();
        for part in if regions.is_empty() { Vec::new() } else { self.intervals.divide(id, &regions) } {
            self.intervals.all[part].depth = 0;
            self.enqueue(part);
        }
        self.spill(id);
        true
    }

    /// Leaves the interval in memory, with a register for a moment at each use that cannot do without.
    fn spill(&mut self, id: IntervalId) {
        let mut regions = Vec::new();
        for at in 0..self.intervals.all[id].uses.len() {
            let used = self.intervals.all[id].uses[at];
            if !used.is_free && !self.fold(id, used) {
                let end = if used.writes { gap(used.index + 1) } else { middle(used.index) };
                regions.push(vec![Segment { start: gap(used.index), end }]);
            }
        }
        for part in self.intervals.divide(id, &regions) {
            let interval = &mut self.intervals.all[part];
            (interval.stage, interval.weight) = (Stage::Minimal, f32::INFINITY);
            self.enqueue(part);
        }
        self.intervals.all[id].is_spilled = true;
    }

    /// Lets an instruction use the interval's slot itself, if it can. A constant's definition is simply dropped.
    fn fold(&mut self, id: IntervalId, used: Use) -> bool {
        let register = self.intervals.all[id].owner;
        let owner = self.intervals.owner(register);
        if owner.constant.is_some() {
            return used.writes;
        }
        let inst = &self.function[self.liveness.numbering.inst(used.index).expect("a use is an instruction")];
        if is_own_keep(self.function, inst) {
            return true;
        }
        let Some(operand) = sole_operand(inst, Place::Virtual(register)) else { return false };
        // A target may rely on what a narrow result leaves in the rest of its register.
        let written = match inst.as_copy() {
            Some((to, from)) => Some(self.function.copy_bytes(to, from)),
            None => (inst.defs().find(|reg| reg.place == Place::Virtual(register)))
                .and_then(|reg| Some(self.function.values[reg.value?].ty.bytes())),
        };
        (!used.writes || written >= Some(owner.ty.bytes()))
            && !inst.regs().any(|reg| matches!(reg.place, Place::Stack(_)))
            && (inst.op == Op::Copy || self.setting.target.may_be_in_memory(self.function, inst, operand))
            && !self.has_memory_operand.put(used.index as usize)
    }
}

/// The one operand in a place, or the use of a tied pair there.
fn sole_operand(inst: &Inst, place: Place) -> Option<usize> {
    let operands = inst.operands.iter().enumerate().filter_map(|(at, operand)| Some((at, operand.reg()?)));
    let mut here = operands.filter(|(_, reg)| reg.place == place);
    match (here.next(), here.next(), here.next()) {
        (Some((at, _)), None, _) => Some(at),
        (Some(_), Some((at, reg)), None) if matches!(reg.role, Role::Tied(_)) => Some(at),
        _ => None,
    }
}
