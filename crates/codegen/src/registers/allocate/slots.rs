//! Spill slots. Registers of one size whose ranges do not meet share a slot.

use crate::registers::liveness::{Point, Segment};
use ir::{Editable, SlotData, Type};
use mir::{Editor, Inst, Op, Reg, Slot};
use std::collections::BTreeMap;

/// How many slots are tried for sharing, latest first, which bounds the time when very many are live.
const SEARCH_LIMIT: usize = 64;

struct SpillSlot {
    slot: Slot,
    size: u32,
    /// The end of each segment in which it is taken, by its start.
    taken: BTreeMap<Point, Point>,
}

pub struct Slots {
    spills: Vec<SpillSlot>,
    may_share: bool,
}

impl Slots {
    pub fn new(function: &Editor) -> Self {
        Slots { spills: Vec::new(), may_share: !function.frame.calls_setjmp }
    }

    /// A slot that is free in all these segments.
    pub fn take(&mut self, function: &mut Editor, ty: Type, segments: &[Segment]) -> Slot {
        let size = size_of(ty);
        let is_free = |spill: &SpillSlot| {
            let meets = |segment: &Segment| {
                spill.taken.range(..segment.end).next_back().is_some_and(|it| *it.1 > segment.start)
            };
            self.may_share && spill.size == size && !segments.iter().any(meets)
        };
        let first = self.spills.len().saturating_sub(SEARCH_LIMIT);
        let at = (first..self.spills.len()).find(|&at| is_free(&self.spills[at])).unwrap_or_else(|| {
            self.spills.push(SpillSlot { slot: add(function, ty), size, taken: BTreeMap::new() });
            self.spills.len() - 1
        });
        self.spills[at].taken.extend(segments.iter().map(|segment| (segment.start, segment.end)));
        self.spills[at].slot
    }
}

/// Makes a variable's slot its one place, for the debugger too.
pub fn move_in(function: &mut Editor, home: Slot, ty: Type) -> Slot {
    let slot = &mut function.slots[home];
    (slot.size, slot.align) = (size_of(ty).into(), slot.align.max(size_of(ty)));
    (slot.editable, slot.is_pinned) = (Editable::InMemory, true);
    home
}

/// Whether this saves a variable's register in its slot, which a spilled variable has no need of.
pub fn is_own_keep(function: &Editor, inst: &Inst) -> bool {
    let is_variable = |reg: Reg| reg.value.is_some_and(|value| function.frame.homes[value].is_some());
    matches!(inst.op, Op::Generic(ir::Op::Keep(..))) && inst.uses().any(is_variable)
}

/// A new slot that nothing shares.
pub fn add(function: &mut Editor, ty: Type) -> Slot {
    function.slots.push(SlotData::new(size_of(ty).into(), size_of(ty)))
}

fn size_of(ty: Type) -> u32 {
    ty.bytes().max(4).next_power_of_two()
}
