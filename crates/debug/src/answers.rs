//! Keeps each piece's location up to date during a walk of the code, searching again only when something that the
//! last answer rests on has changed.

use crate::Location;
use crate::state::{Binding, Footprint, State};
use crate::timeline::Step;
use crate::track::Tracker;
use body::{Block, Cfg, Piece, Record};

pub struct Answer {
    pub piece: Piece,
    pub location: Option<Location>,
    /// The offset from which the location has held.
    pub since: u32,
    /// What the search started from, or `None` if it must run again; and the cells that it relied on.
    binding: Option<Binding>,
    footprint: Footprint,
    /// It was bound in this block, so what it is computed from may be yet to come.
    is_recent: bool,
}

#[derive(Default)]
pub struct Answers {
    /// In order of piece.
    pub current: Vec<Answer>,
    overwritten: Footprint,
    /// Pieces that were bound again, perhaps to another instance of the same value.
    rebound: Vec<Piece>,
}

impl Answers {
    /// Blocks come in layout order.
    pub fn start_block(&mut self, cfg: &Cfg, block: Block) {
        self.current.iter_mut().for_each(|answer| answer.is_recent = false);
        if !cfg.predecessors(block).eq(cfg.previous_block(block)) || cfg.incoming(block).is_empty() {
            self.doubt_all();
        }
    }

    pub fn step(&mut self, tracker: &Tracker, state: &mut State, step: Step) {
        self.overwritten |= tracker.step(state, step);
        match step {
            Step::Record(Record::Bind(piece, _)) => self.rebound.push(piece),
            Step::Record(Record::Assign(..) | Record::Rejoin(..)) => self.doubt_all(),
            _ => {}
        }
    }

    /// Applies what a call destroys, and nothing of what it defines.
    pub fn enter_call(&mut self, tracker: &Tracker, state: &mut State, call: &mir::Inst) {
        self.overwritten |= tracker.clobber(state, call);
    }

    /// Brings the answers up to date at `offset`, and passes each one that ends there to `close`.
    pub fn update(
        &mut self,
        state: &State,
        offset: u32,
        locate: impl Fn(Piece, Binding) -> (Option<Location>, Footprint),
        mut close: impl FnMut(Answer),
    ) {
        if !state.pieces().map(|entry| entry.0).eq(self.current.iter().map(|answer| answer.piece)) {
            self.follow_pieces(state, offset, &mut close);
        }
        for piece in self.rebound.drain(..) {
            if let Ok(index) = self.current.binary_search_by_key(&piece, |answer| answer.piece) {
                (self.current[index].binding, self.current[index].is_recent) = (None, true);
            }
        }
        let overwritten = std::mem::take(&mut self.overwritten);
        for (answer, (piece, binding)) in self.current.iter_mut().zip(state.pieces()) {
            let may_appear = answer.is_recent && binding.is_pending && answer.location.is_none();
            if answer.binding == Some(binding) && answer.footprint & overwritten == 0 && !may_appear {
                continue;
            }
            let (location, footprint) = locate(piece, binding);
            (answer.binding, answer.footprint) = (Some(binding), footprint);
            if location != answer.location {
                let next = Answer { location, since: offset, ..*answer };
                close(std::mem::replace(answer, next));
            }
        }
    }

    fn doubt_all(&mut self) {
        self.current.iter_mut().for_each(|answer| answer.binding = None);
    }

    fn follow_pieces(&mut self, state: &State, since: u32, close: &mut impl FnMut(Answer)) {
        let mut index = 0;
        for (piece, _) in state.pieces() {
            let ended = self.current[index..].iter().take_while(|answer| answer.piece < piece).count();
            if ended > 0 {
                self.current.drain(index..index + ended).for_each(&mut *close);
            }
            if self.current.get(index).is_none_or(|answer| answer.piece != piece) {
                let answer = Answer { piece, location: None, since, binding: None, footprint: 0, is_recent: false };
                self.current.insert(index, answer);
            }
            index += 1;
        }
        self.current.drain(index..).for_each(close);
    }
}
