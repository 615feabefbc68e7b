//! What occupies each register unit at each point: an interval, or the code's own fixed registers and clobbers.

use super::intervals::IntervalId;
use crate::registers::liveness::{Numbering, Point, Segment, early, gap, late, middle};
use mir::{Editor, Machine, RegisterSet, Role};
use std::collections::BTreeMap;

/// One bit for each point.
#[derive(Clone, Default)]
struct Points(Vec<u64>);

impl Points {
    /// The first and last word of a segment, with the masks of its bits in them.
    fn words(segment: Segment) -> ((usize, u64), (usize, u64)) {
        let (first, last) = (segment.start, segment.end - 1);
        ((first as usize / 64, u64::MAX << (first % 64)), (last as usize / 64, u64::MAX >> (63 - last % 64)))
    }

    fn any(&self, segment: Segment) -> bool {
        let ((first, head), (last, tail)) = Self::words(segment);
        if first == last {
            return self.0[first] & head & tail != 0;
        }
        self.0[first] & head != 0 || self.0[last] & tail != 0 || self.0[first + 1..last].iter().any(|&word| word != 0)
    }

    fn set(&mut self, segment: Segment, is_set: bool) {
        let ((first, head), (last, tail)) = Self::words(segment);
        for at in first..=last {
            let mask = if at == first { head } else { u64::MAX } & if at == last { tail } else { u64::MAX };
            self.0[at] = if is_set { self.0[at] | mask } else { self.0[at] & !mask };
        }
    }
}

#[derive(Clone)]
struct Unit {
    fixed: Points,
    busy: Points,
    /// By start: the end of each segment, and its interval.
    assigned: BTreeMap<Point, (Point, IntervalId)>,
}

pub struct Occupancy {
    units: Vec<Unit>,
}

impl Occupancy {
    pub fn new(function: &Editor, machine: &Machine, numbering: &Numbering) -> Self {
        let code = function.code();
        let all = machine.registers.iter().map(|register| register.units).collect::<RegisterSet>();
        let count = all.len() as usize;
        let mut fixed = vec![Points(vec![0; gap(numbering.len()).div_ceil(64) as usize]); count];
        let mut occupy = |unit: usize, start, end| fixed[unit].set(Segment { start, end }, true);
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
                        occupy(
                            unit,
                            start,
                            if live.contains(RegisterSet::unit(unit as u8)) {
                                needed_until[unit]
                            } else {
                                gap(index + 1)
                            },
                        );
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
        let unit = |fixed: Points| Unit { busy: fixed.clone(), fixed, assigned: BTreeMap::new() };
        Occupancy { units: fixed.into_iter().map(unit).collect() }
    }

    pub fn is_busy(&self, units: RegisterSet, segment: Segment) -> bool {
        units.iter().any(|unit| self.units[unit].busy.any(segment))
    }

    pub fn is_free(&self, units: RegisterSet, segments: &[Segment]) -> bool {
        units.iter().all(|unit| !segments.iter().any(|&segment| self.units[unit].busy.any(segment)))
    }

    /// Whether something that cannot be evicted is in the way.
    pub fn is_fixed(&self, units: RegisterSet, segments: &[Segment]) -> bool {
        units.iter().any(|unit| segments.iter().any(|&segment| self.units[unit].fixed.any(segment)))
    }

    /// The intervals in the way, some of them more than once.
    pub fn interferences(&self, units: RegisterSet, segments: &[Segment]) -> impl Iterator<Item = IntervalId> {
        units.iter().map(|unit| &self.units[unit]).flat_map(move |unit| {
            segments.iter().filter(|&&segment| unit.busy.any(segment)).flat_map(|segment| {
                let earlier = unit.assigned.range(..segment.end).rev().map(|entry| entry.1);
                earlier.take_while(|other| other.0 > segment.start).map(|other| other.1)
            })
        })
    }

    /// Keeps every interval out of these registers in these segments.
    pub fn bar(&mut self, units: RegisterSet, segments: &[Segment]) {
        for unit in units.iter() {
            for &segment in segments {
                self.units[unit].fixed.set(segment, true);
                self.units[unit].busy.set(segment, true);
            }
        }
    }

    pub fn occupy(&mut self, units: RegisterSet, segments: &[Segment], id: IntervalId) {
        for unit in units.iter() {
            for &segment in segments {
                self.units[unit].busy.set(segment, true);
                self.units[unit].assigned.insert(segment.start, (segment.end, id));
            }
        }
    }

    pub fn vacate(&mut self, units: RegisterSet, segments: &[Segment]) {
        for unit in units.iter() {
            for &segment in segments {
                self.units[unit].busy.set(segment, false);
                self.units[unit].assigned.remove(&segment.start);
            }
        }
    }
}
