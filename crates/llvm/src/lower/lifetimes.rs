//! Turns `llvm.lifetime` markers into an interval for each slot, so that no marker is part of the code. Only
//! AddressSanitizer keeps some.
//!
//! The points of the function are numbered in the order of the text, and a slot's interval covers all those at which
//! it may be live, as in linear-scan allocation. Slots whose intervals are apart are never live together.

use super::{Gap, cleanups};
use cranelift_entity::SecondaryMap;
use ir::{Attributes, Block, Code, Function, Lifetime, Op, Slot, Value};
use std::ops::RangeInclusive;

/// How many edges the search may follow, for each point. Slots past that are taken to be always live.
const STEPS: usize = 64;

#[derive(Clone, Copy)]
pub struct Marker {
    pub block: Block,
    /// `None` if the address is not plainly that of one slot.
    pub slot: Option<Slot>,
    pub is_start: bool,
}

/// The points of a block: its entry, one for each marker, and its exit.
#[derive(Clone, Copy, Default)]
struct Points {
    entry: u32,
    exit: u32,
}

struct Search<'a> {
    code: &'a Code,
    points: SecondaryMap<Block, Points>,
    /// For each block: the last slot found to be live at its entry, and the last that has a marker in it.
    entered: SecondaryMap<Block, Option<Slot>>,
    marked: SecondaryMap<Block, Option<Slot>>,
    steps: usize,
}

/// Call this when the function has its records but no stops. The markers of each block are together, and in order.
/// `gaps` are kept pointing at the same places.
pub fn apply<'g>(function: &mut Function, markers: &[Marker], gaps: impl Iterator<Item = &'g mut Gap>) {
    if markers.is_empty() {
        return;
    }
    let mut gaps: Vec<&mut Gap> = gaps.collect();
    match function.signature.attributes.contains(Attributes::SANITIZE_ADDRESS) {
        true => keep_exposed(function, &mut gaps),
        false => assign(function, markers),
    }
    cleanups::remove(function, markers, gaps.into_iter());
}

/// Takes the markers of all other slots out of the code: no pointer can outlive those.
fn keep_exposed(function: &mut Function, gaps: &mut [&mut Gap]) {
    let code = &function.body.code;
    let exposed = ir::exposed_slots(code, &function.slots);
    let is_idle = |inst: &Value| {
        matches!(code[*inst].op, Op::LifetimeStart | Op::LifetimeEnd)
            && !matches!(code[code[*inst].args[0]].op, Op::Slot(slot) if exposed.contains(slot))
    };
    for gap in gaps {
        gap.after = std::iter::successors(gap.after, |&inst| code.previous(inst)).find(|inst| !is_idle(inst));
    }
    code.all_insts().filter(is_idle).collect::<Vec<_>>().into_iter().for_each(|marker| function.body.remove(marker));
}

fn assign(function: &mut Function, markers: &[Marker]) {
    let (code, slots) = (&function.body.code, &mut function.slots);
    let is_wanted = |marker: &Marker| marker.slot.is_some_and(|slot| slots[slot].is_worth_sharing());
    if markers.iter().any(|marker| marker.slot.is_none()) || !markers.iter().any(is_wanted) {
        return;
    }
    let mut of_block: SecondaryMap<Block, &[Marker]> = SecondaryMap::new();
    markers.chunk_by(|a, b| a.block == b.block).for_each(|run| of_block[run[0].block] = run);
    let (mut points, mut of_slot) = (SecondaryMap::new(), SecondaryMap::<Slot, Vec<(Marker, u32)>>::new());
    let mut entry = 0;
    for block in code.blocks() {
        for (&marker, point) in of_block[block].iter().zip(entry + 1..).filter(|pair| is_wanted(pair.0)) {
            marker.slot.inspect(|&slot| of_slot[slot].push((marker, point)));
        }
        let exit = entry + of_block[block].len() as u32 + 1;
        (points[block], entry) = (Points { entry, exit }, exit + 1);
    }
    let steps = STEPS * entry as usize;
    let mut search = Search { code, points, entered: SecondaryMap::new(), marked: SecondaryMap::new(), steps };
    for (slot, own) in of_slot.iter().filter(|(_, own)| own.iter().any(|(marker, _)| marker.is_start)) {
        let live = search.live_points(slot, own);
        slots[slot].lifetime = live.map(|live| Lifetime { depth: 0, first: *live.start(), last: *live.end() });
    }
}

impl Search<'_> {
    /// An interval around every path from a start of the slot to an end.
    fn live_points(&mut self, slot: Slot, markers: &[(Marker, u32)]) -> Option<RangeInclusive<u32>> {
        let (mut first, mut last) = (markers.first()?.1, markers.last()?.1);
        let mut live_at_exit = Vec::new();
        for run in markers.chunk_by(|a, b| a.0.block == b.0.block) {
            let Marker { block, is_start, .. } = run.last()?.0;
            self.marked[block] = Some(slot);
            live_at_exit.extend(is_start.then_some(block));
        }
        while let Some(block) = live_at_exit.pop() {
            last = last.max(self.points[block].exit);
            for next in self.code.successors(block) {
                self.steps = self.steps.checked_sub(1)?;
                first = first.min(self.points[next].entry);
                if self.entered[next].replace(slot) != Some(slot) && self.marked[next] != Some(slot) {
                    live_at_exit.push(next);
                }
            }
        }
        Some(first..=last)
    }
}
