//! Source positions, entered in the function's table as its instructions name them.

use super::Builder;
use crate::metadata::Kind;
use ir::Loc;
use ir::source::Position;
use smallvec::SmallVec;

impl Builder<'_> {
    /// The position that a `!DILocation` gives; `None` if it, or a call that it was inlined at, is faulty.
    pub(super) fn loc(&mut self, node: Option<u32>) -> Option<Loc> {
        let (metadata, description) = (self.module.metadata, self.module.description);
        let mut chain: SmallVec<[(u32, Position); 2]> = SmallVec::new();
        let (mut next, mut outer) = (Some(node?), None);
        while let Some(number) = next {
            if let Some(&known) = self.locs.get(&number) {
                outer = Some(known?);
                break;
            }
            // Until it is complete it counts as faulty, which ends a chain that leads back to it.
            self.locs.insert(number, None);
            let node = metadata.node(number);
            let place =
                description.place(node.reference("scope")).filter(|_| metadata.kind(number) == Kind::Location)?;
            let (line, column) = (node.small("line"), node.small("column"));
            let (file, scope, function) = (place.file, place.scope, place.function);
            chain.push((number, Position { file, line, column, scope, function, inlined_at: None }));
            next = node.reference("inlinedAt");
        }
        for &(number, position) in chain.iter().rev() {
            outer = Some(self.function.body.records.positions.push(Position { inlined_at: outer, ..position }));
            self.locs.insert(number, outer);
        }
        outer
    }
}
