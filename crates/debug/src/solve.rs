//! Finds the state at the start of each block: what all the paths to it agree on.

use crate::state::State;
use crate::timeline::{Step, is_critical};
use crate::track::Tracker;
use body::{Block, Edge, Site};
use cranelift_entity::{EntitySet, SecondaryMap};
use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// `None` for a block that cannot be reached.
pub type States = SecondaryMap<Block, Option<State>>;

/// The states for one walk of the code in layout order.
pub struct Walk<'a> {
    tracker: &'a Tracker<'a>,
    states: States,
}

impl<'a> Walk<'a> {
    pub fn new(tracker: &'a Tracker<'a>) -> Self {
        Walk { tracker, states: solve(tracker, |block| !continues(tracker, block)) }
    }

    /// Takes a state from the end of the block before to the start of this one.
    pub fn enter(&mut self, block: Block, state: &mut State) {
        if !continues(self.tracker, block) {
            state.turn_into(self.states[block].take().unwrap_or_else(|| self.tracker.empty()));
        }
    }
}

/// Whether the only way to a block is from the one before it.
fn continues(tracker: &Tracker, block: Block) -> bool {
    let code = &tracker.subject.function.body.code;
    matches!(*code.incoming(block), [edge] if Some(code.source(edge)) == code.previous_block(block))
}

/// The state of a block with one way in is kept only if it is wanted.
pub fn solve(tracker: &Tracker, is_wanted: impl Fn(Block) -> bool) -> States {
    let code = &tracker.subject.function.body.code;
    let order = code.reverse_postorder();
    let mut positions = SecondaryMap::<Block, usize>::with_capacity(code.block_limit());
    order.iter().enumerate().for_each(|(position, &block)| positions[block] = position);
    let mut last_sources = SecondaryMap::<Block, usize>::with_capacity(code.block_limit());
    order.iter().for_each(|&block| code.successors(block).for_each(|next| last_sources[next] = positions[block]));

    let (mut states, mut dirty) = (States::new(), EntitySet::new());
    states.resize(code.block_limit());
    states[code.entry()] = Some(tracker.empty());
    dirty.insert(code.entry());
    // The position at which a block is due, and how far before that it lies.
    let mut due = BinaryHeap::from([Reverse((0, 0))]);
    while let Some(Reverse((turn, distance))) = due.pop() {
        let (position, block) = (turn - distance, order[turn - distance]);
        let Some((&last, others)) = code.outgoing(block).split_last().filter(|_| dirty.remove(block)) else { continue };
        let state = if is_wanted(block) { states[block].clone() } else { states[block].take() };
        let mut state = state.expect("a dirty block has a state");
        tracker.timeline.blocks[block].iter().for_each(|&step| tracker.step(&mut state, step));
        let mut follow = |edge: Edge, state: Cow<State>| {
            let next = code.target(edge);
            if arrive(tracker, edge, state, &mut states[next]) {
                // A loop goes round until it has settled, before anything that follows it is looked at.
                let turn = if positions[next] > position { positions[next] } else { last_sources[next] };
                due.push(Reverse((turn, turn - positions[next])));
                dirty.insert(next);
            }
        };
        others.iter().for_each(|&edge| follow(edge, Cow::Borrowed(&state)));
        follow(last, Cow::Owned(state));
    }
    states
}

/// Takes a state along an edge, and tells whether that may have changed what is known at its target.
fn arrive(tracker: &Tracker, edge: Edge, mut state: Cow<State>, known: &mut Option<State>) -> bool {
    let function = tracker.subject.function;
    for record in function.body.records.at(Site::On(edge)).filter(|_| is_critical(function, edge)) {
        tracker.step(state.to_mut(), Step::Record(record));
    }
    let target = function.body.code.target(edge);
    if let Some(scope) = tracker.timeline.opening_scope(function, target) {
        state.to_mut().enter(scope, &tracker.timeline.scopes);
    }
    match known {
        Some(known) if function.body.code.incoming(target).len() > 1 => known.meet(&state),
        _ => {
            *known = Some(state.into_owned());
            true
        }
    }
}
