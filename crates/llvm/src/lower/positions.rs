//! Source positions, entered in the function's table as its instructions name them.

use crate::source::Description;
use ir::source::Position;
use ir::{Function, Loc};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub struct Positions<'a> {
    pub description: &'a Description<'a>,
    /// By the number of the `!DILocation`.
    known: FxHashMap<u32, Option<Loc>>,
}

impl<'a> Positions<'a> {
    pub fn new(description: &'a Description<'a>, expected: usize) -> Self {
        let capacity = if description.source.unit.is_some() { expected } else { 0 };
        Positions { description, known: FxHashMap::with_capacity_and_hasher(capacity, Default::default()) }
    }

    /// The position that a `!DILocation` gives; `None` if it, or a call that it was inlined at, is faulty.
    pub fn get(&mut self, node: Option<u32>, function: &mut Function) -> Option<Loc> {
        let mut chain: SmallVec<[(u32, Position); 2]> = SmallVec::new();
        let (mut next, mut outer) = (Some(node?), None);
        while let Some(number) = next {
            if let Some(&known) = self.known.get(&number) {
                outer = Some(known?);
                break;
            }
            let position;
            (position, next) = self.description.position(number)?;
            chain.push((number, position));
            // Until it is complete it counts as faulty, which ends a chain that leads back to it.
            if next.is_some() {
                self.known.insert(number, None);
            }
        }
        for &(number, position) in chain.iter().rev() {
            outer = Some(function.body.records.positions.push(Position { inlined_at: outer, ..position }));
            self.known.insert(number, outer);
        }
        outer
    }
}
