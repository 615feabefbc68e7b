//! Turns a branch whose arms have no effects into selects.

use super::Editor;
use crate::{Block, Edge, Inst, Op, Value};
use body::{Piece, Record, Site};
use std::collections::BTreeMap;

/// One way from the branch to the join.
struct Arm {
    block: Option<Block>,
    /// The edge into the join.
    last: Edge,
    sites: Vec<Site<Value>>,
}

impl Editor<'_> {
    /// `head` ends in a branch. Each edge leads to one block, the join, either directly or through a block that has
    /// no phis and no other predecessor, and whose instructions may run unconditionally. Afterwards `head` jumps to
    /// the join.
    pub fn if_convert(&mut self, head: Block) {
        let branch = self.terminator(head);
        let condition = self[branch].args[0];
        let edges = [self.outgoing(head)[0], self.outgoing(head)[1]];
        let arms = [0, 1].map(|side| self.arm(edges[side], self.target(edges[1 - side])));
        let records = self.merged_records(condition, &arms);
        for &site in arms.iter().flat_map(|arm| &arm.sites) {
            let _ = self.function.body.records.take(site);
        }
        let blocks: Vec<Block> = arms.iter().filter_map(|arm| arm.block).collect();
        blocks.iter().for_each(|&block| self.speculate_block(block, branch));
        let join = self.target(arms[0].last);
        let mut inputs = self.inputs(arms[0].last);
        for (phi, input) in &mut inputs {
            let other = self.input(*phi, arms[1].last);
            if other != *input {
                *input = self.insert_before(branch, Inst::new(Op::Select, self[*phi].ty, &[condition, *input, other]));
            }
        }
        arms.iter().filter(|arm| arm.block.is_some()).for_each(|arm| self.remove_edge(arm.last));
        self.prune_edges(head, |_| true, body::Instruction::jump());
        self.function.body.remove_blocks(&blocks);
        self.function.body.code.add_edge(head, join);
        inputs.into_iter().for_each(|(phi, input)| self.add_input(phi, input));
        records.into_iter().for_each(|record| self.function.body.records.push(Site::Before(branch), record));
    }

    fn arm(&self, edge: Edge, other_target: Block) -> Arm {
        let target = self.target(edge);
        if target == other_target || self.incoming(target).len() > 1 {
            return Arm { block: None, last: edge, sites: vec![Site::On(edge)] };
        }
        let sites = std::iter::once(Site::On(edge)).chain(self.function.body.sites(target)).collect();
        Arm { block: Some(target), last: self.outgoing(target)[0], sites }
    }

    /// A piece that both arms bind gets a ghost select. Any other that they bind becomes unavailable.
    fn merged_records(&mut self, condition: Value, arms: &[Arm; 2]) -> Vec<Record> {
        let mut merged = self.forget(arms.iter().flat_map(|arm| arm.sites.iter().copied()));
        // A binding may read a name that the arm assigned, and that is now lost.
        if merged.iter().any(|record| matches!(record, Record::Assign(..))) {
            return merged;
        }
        let [if_true, if_false] = arms.each_ref().map(|arm| self.last_bindings(arm));
        for (piece, first) in if_true {
            let Some((first, second)) = first.zip(if_false.get(&piece).copied().flatten()) else { continue };
            let ty = self.function.definition(first).ty;
            if ty == self.function.definition(second).ty {
                let select = self.function.ghosts.add(Inst::new(Op::Select, ty, &[condition, first, second]));
                self.describe(select);
                merged.push(Record::Bind(piece, Some(select)));
            }
        }
        merged
    }

    fn last_bindings(&self, arm: &Arm) -> BTreeMap<Piece, Option<Value>> {
        let records = &self.function.body.records;
        let mut bindings = BTreeMap::new();
        for record in arm.sites.iter().flat_map(|&site| records.at(site)) {
            if let Record::Bind(piece, value) = record {
                bindings.retain(|&other, _| !records.pieces[piece].overlaps(&records.pieces[other]));
                bindings.insert(piece, value);
            }
        }
        bindings
    }
}
