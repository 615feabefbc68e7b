//! The addresses at which a location would mislead, though the place that it names does hold the variable's value.
//!
//! | A debugger looks | And must not be shown |
//! | --- | --- |
//! | At a fault, in an instruction that has moved | What the source assigns between the two places |
//! | Where paths from different lines meet, before any stop | Any tracked variable, since the line is another's |
//! | At the last byte of a tail call, in the frame that gdb rebuilds | Anything in a register or in the frame |
//! | In the epilogue of a frame that was aligned at run time | The same, since its base register is restored |
//!
//! For `c = *p++;` the records are `stop; bind p; fault`, and the load may be the first instruction. At its address a
//! breakpoint wants the old `p` and a crash the new one, so `p` is unavailable there.

use crate::timeline::{Step, Timeline};
use crate::{Subject, Term, Whereabouts};
use body::{Loc, Piece, Record};
use cranelift_entity::SecondaryMap;
use mir::{Encoded, InstId, SlotAddress, Traits};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// Each list is in rising order.
#[derive(Default)]
pub struct Doubts {
    of_piece: SecondaryMap<Piece, Vec<Range<u32>>>,
    without_line: Vec<Range<u32>>,
    without_frame: Vec<Range<u32>>,
    end: u32,
}

impl Doubts {
    pub fn new(subject: Subject, encoded: &Encoded, timeline: &Timeline, without_line: Vec<Range<u32>>) -> Doubts {
        let (function, code) = (subject.function, &subject.function.body.code);
        let mut this = Doubts { without_line, end: encoded.code.len() as u32, ..Doubts::default() };
        let is_realigned = function.frame.addresses.values().any(|it| matches!(it, Some(SlotAddress::Register(..))));
        let mut origins = FxHashMap::default();
        for block in code.blocks() {
            if !function.is_anchored {
                this.add_faults(subject, encoded, &timeline.blocks[block], &mut origins);
            }
            let exit = code.insts_backwards(block).find(|&inst| !code[inst].is_bundled());
            let Some(exit) = exit.filter(|&exit| code[exit].traits.contains(Traits::RETURN)) else { continue };
            let end = encoded.extents[exit].end;
            let epilogue = std::iter::successors(code.previous(exit), |&inst| code.previous(inst))
                .filter(|&inst| !code[inst].is_bundled())
                .take_while(|&inst| is_realigned && code[inst].traits.contains(Traits::FRAME));
            let tail_call = code[exit].traits.contains(Traits::CALL).then(|| end - 1);
            let start = epilogue.last().map(|first| encoded.extents[first].end).or(tail_call);
            this.without_frame.extend(start.map(|start| start..end));
        }
        this
    }

    fn add_faults(
        &mut self,
        subject: Subject,
        encoded: &Encoded,
        steps: &[Step],
        origins: &mut FxHashMap<Loc, Range<usize>>,
    ) {
        let (code, records) = (&subject.function.body.code, &subject.function.body.records);
        origins.clear();
        for (index, &step) in steps.iter().enumerate() {
            if let Step::Record(Record::Fault(loc)) = step {
                origins.entry(loc).or_insert(index..index).end = index;
            }
        }
        // The step whose state the next address shows, if it is not the instruction's own.
        let mut claim = None;
        for (index, &step) in steps.iter().enumerate() {
            let id: InstId = match step {
                Step::Inst(id) if !encoded.extents[id].is_empty() => id,
                Step::Stop(_) | Step::LeadIn(_) | Step::Resume(_) => {
                    claim = Some(index);
                    continue;
                }
                _ => continue,
            };
            let (shown, extent) = (claim.take().unwrap_or(index), &encoded.extents[id]);
            for inst in mir::bundle::members(code, id).map(|member| &code[member]) {
                let Some(loc) = inst.loc.filter(|_| inst.traits.intersects(Traits::CAN_FAULT | Traits::CALL)) else {
                    continue;
                };
                records.displaced.get(&loc).into_iter().flatten().for_each(|&piece| self.add(piece, extent));
                // A callee's debugger looks at the call's last byte, which has a state of its own.
                if !inst.traits.contains(Traits::CALL) {
                    let origin = origins.get(&loc).cloned().unwrap_or(index..index);
                    for &step in &steps[shown.min(origin.start)..shown.max(origin.end)] {
                        if let Step::Record(Record::Bind(piece, _)) = step {
                            self.add(piece, extent);
                        }
                    }
                }
            }
        }
    }

    fn add(&mut self, piece: Piece, extent: &Range<u32>) {
        match self.of_piece[piece].last_mut() {
            Some(last) if last.end >= extent.start => last.end = extent.end,
            _ => self.of_piece[piece].push(extent.clone()),
        }
    }

    /// Makes a variable unavailable wherever it is in doubt. `tracked` are those of its pieces that have bindings.
    pub fn conceal(&self, whereabouts: &mut Whereabouts, tracked: impl Iterator<Item = Piece>) {
        let mut tracked = tracked.peekable();
        if tracked.peek().is_some() {
            whereabouts.remove(&self.without_line, self.end, |_| true);
        }
        tracked.for_each(|piece| whereabouts.remove(&self.of_piece[piece], self.end, |_| true));
        let needs_frame = |term: &Term| !matches!(term, Term::Constant(_) | Term::Address(..));
        whereabouts.remove(&self.without_frame, self.end, |location| location.has_term(&needs_frame));
    }
}
