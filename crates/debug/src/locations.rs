//! Walks the final code and notes where each tracked piece is, address by address.

use crate::recover::{Recovery, Stage, home_address};
use crate::state::{Binding, Footprint, State};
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

/// The answer for a piece at the address before, which stands until its binding or one of its cells changes.
pub struct Answer {
    pub piece: Piece,
    pub location: Option<Location>,
    binding: Binding,
    footprint: Footprint,
    pub since: u32,
}

/// The answers for the pieces of a state as it changes.
#[derive(Default)]
pub struct Answers {
    pub current: Vec<Answer>,
    spare: Vec<Answer>,
    overwritten: Footprint,
    /// Pieces that were bound again, perhaps to another instance of the same value.
    rebound: Vec<Piece>,
    are_all_doubtful: bool,
}

impl Answers {
    pub fn start_block(&mut self) {
        self.are_all_doubtful = true;
    }

    pub fn step(&mut self, tracker: &Tracker, state: &mut State, step: Step) {
        self.overwritten |= tracker.step(state, step);
        match step {
            Step::Record(body::Record::Bind(piece, _)) => self.rebound.push(piece),
            Step::Record(body::Record::Assign(..) | body::Record::Rejoin(..)) => self.are_all_doubtful = true,
            _ => {}
        }
    }

    /// Brings the answers up to date, and passes each that ends at `offset` to `close`. A piece that was unavailable
    /// is looked for again only at an observation.
    pub fn update(
        &mut self,
        state: &State,
        (offset, is_observation): (u32, bool),
        locate: impl Fn(Piece, Binding) -> (Option<Location>, Footprint),
        mut close: impl FnMut(Answer),
    ) {
        self.rebound.sort_unstable();
        std::mem::swap(&mut self.current, &mut self.spare);
        let mut old = self.spare.drain(..).peekable();
        for (piece, binding) in state.pieces() {
            while let Some(ended) = old.next_if(|answer| answer.piece < piece) {
                close(ended);
            }
            let stands = |answer: &Answer| {
                let may_appear = is_observation && answer.location.is_none() && binding.value.is_some();
                let is_touched = answer.footprint & self.overwritten != 0 || self.rebound.binary_search(&piece).is_ok();
                answer.binding == binding && !(self.are_all_doubtful || is_touched || may_appear)
            };
            let answer = match old.next_if(|answer| answer.piece == piece) {
                Some(answer) if stands(&answer) => answer,
                known => {
                    let (location, footprint) = locate(piece, binding);
                    let since = known.as_ref().filter(|known| known.location == location).map(|known| known.since);
                    known.filter(|_| since.is_none()).map(&mut close);
                    Answer { piece, location, binding, footprint, since: since.unwrap_or(offset) }
                }
            };
            self.current.push(answer);
        }
        old.for_each(close);
        self.rebound.clear();
        (self.overwritten, self.are_all_doubtful) = (0, false);
    }

    /// Applies what a call destroys, and nothing of what it defines.
    pub fn enter_call(&mut self, tracker: &Tracker, state: &mut State, call: &mir::Inst) {
        self.overwritten |= tracker.clobber(state, call);
    }
}

pub fn locate(subject: Subject, encoded: &Encoded, timeline: &Timeline) -> Found {
    let (code, pieces) = (&subject.function.body.code, &subject.function.body.records.pieces);
    let tracker = Tracker::new(subject, timeline);
    let recovery = Recovery::new(&tracker, Stage::Final);
    let mut found = Found { pieces: SecondaryMap::new(), calls: Vec::new() };
    tracker.tracked.iter().for_each(|piece| found.pieces[piece] = Some(Vec::new()));

    let (mut states, mut answers) = (tracker.solve(), Answers::default());
    let mut show = |answers: &mut Answers, state: &State, offset: u32, is_observation: bool| {
        let locate = |piece: Piece, binding: Binding| {
            let home = pieces[piece].home.filter(|_| !binding.is_stale).and_then(|home| home_address(subject, home));
            home.map_or_else(|| recovery.locate(state, piece, binding), |home| (Some(Location::Memory(home)), 0))
        };
        answers.update(state, (offset, is_observation), locate, |answer| {
            let range = (answer.since < offset).then_some((answer.since..offset, answer.location));
            found.pieces[answer.piece].get_or_insert_default().extend(range);
        });
    };
    for block in code.blocks() {
        let mut state = states[block].take().unwrap_or_default();
        let (steps, mut is_shown) = (&timeline.blocks[block], false);
        answers.start_block();
        for (index, &step) in steps.iter().enumerate() {
            match step {
                Step::Stop(_) | Step::LeadIn(_) => {
                    let next = steps[index..].iter().find_map(|step| match *step {
                        Step::Inst(inst) => Some(encoded.extents[inst].start),
                        _ => None,
                    });
                    answers.step(&tracker, &mut state, step);
                    next.inspect(|&offset| show(&mut answers, &state, offset, true));
                    is_shown = true;
                    continue;
                }
                Step::Inst(id) if !encoded.extents[id].is_empty() => {
                    let (inst, extent) = (&code[id], encoded.extents[id].clone());
                    if !std::mem::take(&mut is_shown) {
                        show(&mut answers, &state, extent.start, inst.traits.contains(Traits::CAN_FAULT));
                    }
                    if inst.traits.contains(Traits::CALL) {
                        // A caller's variables are looked up one byte before the return address.
                        answers.enter_call(&tracker, &mut state, inst);
                        show(&mut answers, &state, extent.end - 1, true);
                        found.calls.push(calls::call_site(subject, &recovery, &state, inst, extent));
                    }
                }
                _ => {}
            }
            answers.step(&tracker, &mut state, step);
        }
    }
    show(&mut answers, &State::default(), encoded.code.len() as u32, false);
    found
}
