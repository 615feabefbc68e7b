//! Edits of blocks and edges. What the source does on an edge stays with the edge.

use super::Editor;
use crate::{Block, Edge, Inst, InstId, Op, Traits, flow};
use body::{Likelihood, Site};
use smallvec::SmallVec;

impl Editor<'_> {
    /// A block of the compiler's own, next in order after `previous`. It has no edges yet.
    pub fn add_block_after(&mut self, previous: Block, terminator: Inst) -> Block {
        let block = self.body.code.add_block_after(previous);
        self.body.code.append(block, terminator);
        block
    }

    pub fn move_block_after(&mut self, block: Block, previous: Block) {
        assert!(self.may_move_block_later(block), "a block leaves the source's order");
        self.body.code.move_block_after(block, previous);
    }

    /// See [`body::Body::split_block`].
    pub fn split_block(&mut self, inst: InstId) -> Block {
        self.body.split_block(inst)
    }

    /// See [`body::Body::split_edge`].
    pub fn split_edge(&mut self, edge: Edge) -> Block {
        self.body.split_edge(edge)
    }

    /// See [`body::Body::merge_successor`].
    pub fn merge_successor(&mut self, block: Block) {
        self.body.merge_successor(block);
    }

    pub fn remove_unreachable(&mut self) {
        self.body.remove_unreachable(Inst::new(Op::Generic(ir::Op::Unreachable), &[]));
    }

    /// An edge of the compiler's own, on which the source does nothing.
    pub fn add_edge(&mut self, from: Block, to: Block, likelihood: Likelihood) -> Edge {
        let edge = self.body.code.add_edge(from, to);
        self.body.code.set_likelihood(edge, likelihood);
        edge
    }

    /// Another way to do what an edge does, out of `from`.
    pub fn duplicate_edge(&mut self, edge: Edge, from: Block) {
        let copy = self.add_edge(from, self.code().target(edge), self.code().likelihood(edge));
        self.body.records.copy(Site::On(edge), Site::On(copy));
    }

    /// Leads an edge to a block of the compiler's own that goes on to its old target.
    pub fn retarget_edge(&mut self, edge: Edge, to: Block) {
        self.body.retarget_edge(edge, to);
    }

    /// Takes every edge out of a block whose terminator is being expanded. Each goes to [`Editor::attach_source`].
    pub fn take_outgoing(&mut self, block: Block) -> SmallVec<[Edge; 4]> {
        self.body.code.take_outgoing(block)
    }

    pub fn attach_source(&mut self, edge: Edge, from: Block) {
        self.body.code.attach_source(edge, from);
    }

    /// Makes an edge the last out of a block that now takes the decision for it.
    pub fn move_edge_source(&mut self, edge: Edge, from: Block) {
        self.body.code.move_edge_source(edge, from);
    }

    /// For a branch whose condition is being inverted.
    pub fn swap_edges(&mut self, block: Block) {
        self.body.code.swap_outgoing(block, 0, 1);
    }

    /// Ends a call's block with it. The stops that followed it are hidden, since the source still reaches them.
    pub fn make_tail_call(&mut self, call: InstId) {
        assert!(self.may_make_tail_call(call), "a call becomes a jump");
        self.body.end_block_with(call);
    }

    /// Moves what lies between an invoke and the end of its block to the start of each of these ways out, whose targets
    /// have no other predecessor.
    pub fn sink_past_invoke(&mut self, invoke: InstId, edges: &[Edge]) {
        let check = self.code().terminator(self.code().source(edges[0]));
        while let Some(inst) = self.code().previous(check).filter(|&inst| inst != invoke) {
            for &edge in edges {
                self.body.insert_first(self.code().target(edge), self[inst].clone());
            }
            self.body.remove(inst);
        }
    }

    /// Removes a block that only jumps. What the source does in it moves to each edge that led there.
    pub fn bypass_block(&mut self, block: Block) {
        assert!(flow::ends_in_jump(self.code(), block) && self.code().insts(block).count() == 1, "a block has code");
        while let Some(&edge) = self.code().incoming(block).last() {
            self.body.bypass_target(edge);
        }
        self.body.remove_blocks(&[block]);
    }

    /// Replaces the jump that ends a block with a copy of its target, which goes if nothing else leads there.
    pub fn duplicate_successor(&mut self, source: Block) {
        let (jump, edge) = (self.code().terminator(source), self.code().outgoing(source)[0]);
        let tail = self.code().target(edge);
        assert!(flow::ends_in_jump(self.code(), source) && self.may_duplicate(tail), "a block is duplicated");
        let body = &mut *self.body;
        body.records.copy(Site::On(edge), Site::Before(jump));
        body.remove_edge(edge);
        for inst in body.code.insts(tail).collect::<Vec<_>>() {
            body.records.copy(Site::Before(inst), Site::Before(jump));
            if body.code.next(inst).is_some() {
                let original = &mut body.code[inst];
                if !original.traits.contains(Traits::REMATERIALISABLE) && original.defs().any(|def| def.value.is_some())
                {
                    original.traits |= Traits::DUPLICATED;
                }
                body.insert_before(jump, body.code[inst].clone());
            } else {
                body.code[jump] = body.code[inst].clone();
            }
        }
        for onward in self.code().outgoing(tail).to_vec() {
            self.duplicate_edge(onward, source);
        }
        if self.code().incoming(tail).is_empty() {
            self.body.remove_blocks(&[tail]);
        }
    }
}
