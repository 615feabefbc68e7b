//! Keeps each piece's location up to date during a walk of the code, searching again only when something that the
//! last answer rests on has changed.

use crate::Location;
use crate::recover::Footprint;
use crate::state::{Binding, Change, State, Tag};
use body::Piece;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

#[derive(Clone)]
pub struct Answer {
    pub location: Option<Location>,
    /// The offset from which the location has held.
    pub since: u32,
}

/// A search that waits for a change, in a list of them.
struct Waiter {
    piece: Piece,
    search: u32,
    next: Option<u32>,
}

#[derive(Default)]
pub struct Answers {
    /// `None` for a piece that is not assigned.
    current: SecondaryMap<Piece, Option<Answer>>,
    /// A number for each piece's latest search. Its earlier ones wait no longer.
    searches: SecondaryMap<Piece, u32>,
    waiting: FxHashMap<Change, u32>,
    waiters: Vec<Waiter>,
    doubtful: Vec<Piece>,
}

impl Answers {
    /// Takes the state's log, and brings the answers up to date at `offset`. For each that changes, `show` gets the
    /// one that ends there, and whether the piece is now assigned but nowhere.
    pub fn update(
        &mut self,
        state: &mut State,
        offset: u32,
        locate: impl Fn(&State, Piece, Binding) -> (Option<Location>, Footprint),
        mut show: impl FnMut(Piece, Option<Answer>, bool),
    ) {
        state.log.iter_mut().flat_map(|log| log.drain(..)).for_each(|change| self.wake(change));
        self.doubtful.sort_unstable();
        self.doubtful.dedup();
        while let Some(piece) = self.doubtful.pop() {
            self.searches[piece] += 1;
            let found = state.binding(Tag::piece(piece)).map(|binding| locate(state, piece, binding));
            for &change in found.iter().flat_map(|found| &found.1) {
                let next = self.waiting.insert(change, self.waiters.len() as u32);
                self.waiters.push(Waiter { piece, search: self.searches[piece], next });
            }
            let location = found.map(|found| found.0);
            if location.as_ref() != self.current[piece].as_ref().map(|answer| &answer.location) {
                let is_lost = location == Some(None);
                let answer = location.map(|location| Answer { location, since: offset });
                show(piece, std::mem::replace(&mut self.current[piece], answer), is_lost);
            }
        }
    }

    fn wake(&mut self, change: Change) {
        if let Change::Bound(tag) = change
            && let Some(piece) = tag.as_piece()
        {
            return self.doubtful.push(piece);
        }
        let first = self.waiting.remove(&change);
        let waiters = std::iter::successors(first, |&index| self.waiters[index as usize].next);
        let waiters = waiters.map(|index| &self.waiters[index as usize]);
        self.doubtful.extend(waiters.filter(|it| it.search == self.searches[it.piece]).map(|it| it.piece));
    }
}
