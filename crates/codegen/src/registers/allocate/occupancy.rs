//! What occupies each register unit at each point: an interval, or the code's own fixed registers and clobbers.

use super::intervals::IntervalId;
use crate::registers::liveness::{Numbering, Point, Segment, early, gap, late, middle};
use mir::{Editor, Machine, RegisterSet, Role};
use std::collections::BTreeMap;

/// One bit for each unit and point.
#[derive(Clone)]
struct Points {
    words: Vec<u64>,
    per_unit: usize,
}

impl Points {
    fn new(units: usize, end: Point) -> Points {
        let per_unit = end.div_ceil(64) as usize;
        Points { words: vec![0; units * per_unit], per_unit }
    }

    /// The first and last word of a segment, with the masks of its bits in them.
    fn ends(&self, unit: usize, segment: Segment) -> ((usize, u64), (usize, u64)) {
        let (first, last, word) = (segment.start, segment.end - 1, |point| unit * self.per_unit + point as usize / 64);
        ((word(first), u64::MAX << (first % 64)), (word(last), u64::MAX >> (63 - last % 64)))
    }

    fn any(&self, unit: usize, segment: Segment) -> bool {
        let ((first, head), (last, tail)) = self.ends(unit, segment);
        if first == last {
            return self.words[first] & head & tail != 0;
        }
        self.words[first] & head != 0
            || self.words[last] & tail != 0
            || self.words[first + 1..last].iter().any(|&word| word != 0)
    }

    fn set(&mut self, unit: usize, segment: Segment, is_set: bool) {
        let ((first, head), (last, tail)) = self.ends(unit, segment);
        for at in first..=last {
            let mask = if at == first { head } else { u64::MAX } & if at == last { tail } else { u64::MAX };
            self.words[at] = if is_set { self.words[at] | mask } else { self.words[at] & !mask };
        }
    }
}

pub struct Occupancy {
    fixed: Points,
    busy: Points,
    /// By unit and start: the end of each segment, and its interval.
    assigned: Vec<BTreeMap<Point, (Point, IntervalId)>>,
}

impl Occupancy {
    pub fn new(function: &Editor, machine: &Machine, numbering: &Numbering) -> Self {
        let code = function.code();
        let all = machine.registers.iter().map(|register| register.units).collect::<RegisterSet>();
        let count = all.len() as usize;
        let mut fixed = Points::new(count, gap(numbering.len()));
        let mut occupy = |unit, start, end| fixed.set(unit, Segment { start, end }, true);
        let units = |place| machine.units(place);
        // A fixed register lives from a definition to the last use after it, within one block.
        let mut needed_until = vec![0; count];
        for block in code.blocks() {
            let mut live = RegisterSet::EMPTY;
            for index in numbering.span(block).rev() {
                let Some(inst) = numbering.inst(index).map(|inst| &code[inst]) else { continue };
                for reg in inst.defs() {
                    let start = if reg.role == Role::EarlyDef { early(index) } else { late(index) };
                    for unit in units(reg.place).iter() {
                        let is_needed = live.contains(RegisterSet::unit(unit as u8));
                        occupy(unit, start, if is_needed { needed_until[unit] } else { gap(index + 1) });
                    }
                    live -= units(reg.place);
                }
                // What is read after a clobber is the unwinder's doing.
                (inst.clobbers & live).iter().for_each(|unit| occupy(unit, late(index), needed_until[unit]));
                (inst.clobbers & all).iter().for_each(|unit| occupy(unit, middle(index), late(index)));
                live -= inst.clobbers;
                // The registers of an invoke's outcome are needed beyond its block.
                let end = if inst.op == mir::Op::Generic(ir::Op::CheckUnwind) { gap(index + 1) } else { middle(index) };
                for reg in inst.uses() {
                    (units(reg.place) - live).iter().for_each(|unit| needed_until[unit] = end);
                    live |= units(reg.place);
                }
            }
            live.iter().for_each(|unit| occupy(unit, numbering.start(block), needed_until[unit]));
        }
        Occupancy { busy: fixed.clone(), fixed, assigned: (0..count).map(|_| BTreeMap::new()).collect() }
    }

    pub fn is_busy(&self, units: RegisterSet, segment: Segment) -> bool {
        units.iter().any(|unit| self.busy.any(unit, segment))
    }

    pub fn is_free(&self, units: RegisterSet, segments: &[Segment]) -> bool {
        units.iter().all(|unit| !segments.iter().any(|&segment| self.busy.any(unit, segment)))
    }

    /// Whether something that cannot be evicted is in the way.
    pub fn is_fixed(&self, units: RegisterSet, segments: &[Segment]) -> bool {
        units.iter().any(|unit| segments.iter().any(|&segment| self.fixed.any(unit, segment)))
    }

    /// The intervals in the way, some of them more than once.
    pub fn interferences(&self, units: RegisterSet, segments: &[Segment]) -> impl Iterator<Item = IntervalId> {
        units.iter().flat_map(move |unit| {
            segments.iter().filter(move |&&segment| self.busy.any(unit, segment)).flat_map(move |segment| {
                let earlier = self.assigned[unit].range(..segment.end).rev().map(|entry| entry.1);
                earlier.take_while(|other| other.0 > segment.start).map(|other| other.1)
            })
        })
    }

    /// Keeps every interval out of these registers in these segments.
    pub fn bar(&mut self, units: RegisterSet, segments: &[Segment]) {
        for unit in units.iter() {
            for &segment in segments {
                self.fixed.set(unit, segment, true);
                self.busy.set(unit, segment, true);
            }
        }
    }

    pub fn occupy(&mut self, units: RegisterSet, segments: &[Segment], id: IntervalId) {
        for unit in units.iter() {
            for &segment in segments {
                self.busy.set(unit, segment, true);
                self.assigned[unit].insert(segment.start, (segment.end, id));
            }
        }
    }

    pub fn vacate(&mut self, units: RegisterSet, segments: &[Segment]) {
        for unit in units.iter() {
            for &segment in segments {
                self.busy.set(unit, segment, false);
                self.assigned[unit].remove(&segment.start);
            }
        }
    }
}
