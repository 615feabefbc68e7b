//! Walks the final code and notes where each tracked piece is, address by address.

use crate::answers::Answers;
use crate::recover::{Recovery, Stage};
use crate::solve::Walk;
use crate::state::State;
use crate::timeline::{Step, Timeline};
use crate::track::Tracker;
use crate::{CallSite, Location, Subject, calls};
use body::Piece;
use cranelift_entity::SecondaryMap;
use mir::{Encoded, Traits};
use std::ops::Range;

/// A piece's locations in order of address. `None` is unavailable; where there is no range it is not yet assigned.
pub type History = Vec<(Range<u32>, Option<Location>)>;

pub struct Found {
    /// `None` for a piece that is not tracked.
    pub pieces: SecondaryMap<Piece, Option<History>>,
    pub calls: Vec<CallSite>,
}

pub fn locate(subject: Subject, encoded: &Encoded, timeline: &Timeline) -> Found {
    let code = &subject.function.body.code;
    let tracker = Tracker::new(subject, timeline);
    let recovery = Recovery::new(&tracker, Stage::Final);
    let mut found = Found { pieces: SecondaryMap::new(), calls: Vec::new() };
    tracker.tracked.iter().for_each(|piece| found.pieces[piece] = Some(Vec::new()));

    let (mut walk, mut answers, mut state) = (Walk::new(&tracker), Answers::default(), tracker.empty());
    let mut show = |state: &mut State, offset: u32| {
        let locate = |state: &State, piece, binding| recovery.describe(state, piece, binding);
        answers.update(state, offset, locate, |piece, ended, _| {
            let range = ended.filter(|ended| ended.since < offset).map(|ended| (ended.since..offset, ended.location));
            found.pieces[piece].get_or_insert_default().extend(range);
        });
    };
    for block in code.blocks() {
        walk.enter(block, &mut state);
        let (steps, mut is_shown) = (&timeline.blocks[block], false);
        for (index, &step) in steps.iter().enumerate() {
            match step {
                Step::Stop(_) | Step::LeadIn(_) | Step::Resume(_) => {
                    let next = steps[index..].iter().find_map(|step| match *step {
                        Step::Inst(inst) => Some(encoded.extents[inst].start),
                        _ => None,
                    });
                    tracker.step(&mut state, step);
                    next.inspect(|&offset| show(&mut state, offset));
                    is_shown = true;
                    continue;
                }
                Step::Inst(id) if !encoded.extents[id].is_empty() => {
                    let (inst, extent) = (&code[id], encoded.extents[id].clone());
                    if !std::mem::take(&mut is_shown) {
                        show(&mut state, extent.start);
                    }
                    if inst.traits.contains(Traits::CALL) {
                        // The rest of a bundle has run by the time that its callee does.
                        let (call, others) =
                            (mir::bundle::members(code, id).last().unwrap_or(id), mir::bundle::members(code, id));
                        for other in others.filter(|&other| other != call) {
                            tracker.step(&mut state, Step::Inst(other));
                        }
                        let inst = &code[call];
                        // A caller's variables are looked up one byte before the return address.
                        tracker.enter_call(&mut state, inst);
                        show(&mut state, extent.end - 1);
                        found.calls.push(calls::call_site(subject, &recovery, &state, inst, extent));
                        tracker.step(&mut state, Step::Inst(call));
                        continue;
                    }
                }
                _ => {}
            }
            tracker.step(&mut state, step);
        }
    }
    state.turn_into(tracker.empty());
    show(&mut state, encoded.code.len() as u32);
    found
}
