//! Edits of the control flow that duplicate no instruction.

use super::Editor;
use crate::{Block, Edge, Inst, Op, Type, Value};
use body::{Instruction, Likelihood, Record, Site};

impl Editor<'_> {
    pub fn set_likelihood(&mut self, edge: Edge, likelihood: Likelihood) {
        self.function.body.code.set_likelihood(edge, likelihood);
    }

    /// Puts a new block on an edge, which must not be that of an indirect jump.
    pub fn split_edge(&mut self, edge: Edge) -> Block {
        self.function.body.split_edge(edge)
    }

    /// Moves `inst` and the rest of its block to a new block.
    pub fn split_block(&mut self, inst: Value) -> Block {
        self.function.body.split_block(inst)
    }

    /// Runs `inst` only if `condition` holds, which is rare. Otherwise it has no effect, and equals `usual`.
    pub fn guard(&mut self, inst: Value, condition: Value, usual: Value) {
        let (head, copy) = (self.block(inst), self.insert_before(inst, self[inst].clone()));
        let rare = self.split_block(copy);
        let rest = self.split_block(inst);
        self.function.body.code.add_edge(head, rest);
        self.rewrite(self.terminator(head), Inst::new(Op::Branch, Type::Void, &[condition]));
        self.set_likelihood(self.incoming(rare)[0], Likelihood::Rare);
        let result = self.insert_phi(rest, self[inst].ty, &[copy, usual]);
        self.replace_with_equal(inst, result);
    }

    /// Makes two edges of one, with a branch that takes the first if `condition` holds.
    pub fn fork_edge(&mut self, edge: Edge, condition: Value) -> [Edge; 2] {
        let block = self.split_edge(edge);
        let first = self.outgoing(block)[0];
        let (target, inputs) = (self.target(first), self.inputs(first));
        let second = self.function.body.code.add_edge(block, target);
        inputs.into_iter().for_each(|(phi, input)| self.add_input(phi, input));
        self.rewrite(self.terminator(block), Inst::new(Op::Branch, Type::Void, &[condition]));
        [first, second]
    }

    /// Leads these edges into one block through a new block, such as a loop's preheader.
    pub fn funnel_edges(&mut self, edges: &[Edge]) -> Block {
        let phis: Vec<Value> = self.phis(self.target(edges[0])).collect();
        let inputs: Vec<Vec<Value>> =
            phis.iter().map(|&phi| edges.iter().map(|&edge| self.input(phi, edge)).collect()).collect();
        let records = self.function.body.records.take(Site::On(edges[0]));
        let funnel = self.split_edge(edges[0]);
        self.function.body.records.append(Site::On(edges[0]), records);
        for &edge in &edges[1..] {
            self.release_inputs(edge);
            self.function.body.retarget_edge(edge, funnel);
        }
        for (phi, inputs) in phis.into_iter().zip(inputs) {
            if inputs.iter().any(|&input| input != inputs[0]) {
                let merged = self.insert_phi(funnel, self[phi].ty, &inputs);
                self.replace_use(phi, self.input_index(self.outgoing(funnel)[0]), merged);
            }
        }
        funnel
    }

    /// Joins to `block` the block that it jumps to, which has no other predecessor.
    pub fn merge_successor(&mut self, block: Block) {
        let next = self.target(self.outgoing(block)[0]);
        while let Some(phi) = self.first(next).filter(|&inst| self[inst].is_phi()) {
            self.replace_with_equal(phi, self[phi].args[0]);
        }
        self.function.body.merge_successor(block);
    }

    /// Declares that its block always leaves by this edge.
    pub fn fold_branch(&mut self, taken: Edge) {
        let block = self.source(taken);
        for edge in self.outgoing(block).to_vec().into_iter().rev().filter(|&edge| edge != taken) {
            self.remove_edge(edge);
        }
        self.rewrite(self.terminator(block), Inst::jump());
    }

    /// Declares that the edges for which `is_dead` holds are never taken. `terminator` chooses among the others.
    pub fn prune_edges(&mut self, block: Block, is_dead: impl Fn(Edge) -> bool, terminator: Inst) {
        for edge in self.outgoing(block).to_vec().into_iter().rev().filter(|&edge| is_dead(edge)) {
            self.remove_edge(edge);
        }
        self.rewrite(self.terminator(block), terminator);
    }

    /// Has a branch test `inverse`, the opposite of its condition, and exchanges its edges.
    pub fn invert_branch(&mut self, block: Block, inverse: Value) {
        self.replace_use(self.terminator(block), 0, inverse);
        self.function.body.code.swap_outgoing(block, 0, 1);
    }

    /// Replaces a terminator by a jump, when its edges all lead to one block and give its phis the same inputs.
    pub fn merge_edges(&mut self, block: Block) {
        if self[self.terminator(block)].op == Op::Branch {
            return self.if_convert(block);
        }
        let edges = self.outgoing(block).to_vec();
        let lost = self.forget(edges.iter().copied().map(Site::On));
        self.fold_branch(edges[0]);
        let _ = self.function.body.records.take(Site::On(edges[0]));
        lost.into_iter().for_each(|record| self.function.body.records.push(Site::On(edges[0]), record));
    }

    /// Joins two branches with a common target, to which `first` and `second` lead with the same inputs. The other edge
    /// of the first is the only way to the block of the second, whose instructions may run unconditionally. The
    /// caller then gives the first branch the condition for both.
    pub fn merge_branches(&mut self, first: Edge, second: Edge) {
        let other = |edge| self.outgoing(self.source(edge))[usize::from(self.outgoing(self.source(edge))[0] == edge)];
        let (link, onward, block) = (other(first), other(second), self.source(second));
        let body = &self.function.body;
        let mut sites: Vec<_> = [Site::On(link)].into_iter().chain(self.insts(block).map(Site::Before)).collect();
        if !body.records.at(Site::On(first)).eq(body.records.at(Site::On(second))) {
            sites.extend([Site::On(first), Site::On(second)]);
        }
        let doubts = self.forget(sites.iter().copied());
        sites.into_iter().for_each(|site| _ = self.function.body.records.take(site));
        let branch = self.terminator(self.source(first));
        self.speculate_block(block, branch);
        doubts.into_iter().for_each(|record| self.function.body.records.push(Site::Before(branch), record));
        self.fold_branch(onward);
        self.remove_forwarder(block);
    }

    /// Removes a block that holds only phis and a jump, if nothing uses its phis but those that it jumps to.
    pub fn remove_forwarder(&mut self, block: Block) -> bool {
        if self[self.first_after_phis(block)].op != Op::Jump || block == self.entry() || self.label(block).is_some() {
            return false;
        }
        let onward = self.outgoing(block)[0];
        let (inputs, phis): (_, Vec<Value>) = (self.inputs(onward), self.phis(block).collect());
        let forwarded = inputs.iter().filter(|&&(_, input)| self.is_phi_of(input, block)).count() as u32;
        if self.target(onward) == block || phis.iter().map(|&phi| self.use_count(phi)).sum::<u32>() != forwarded {
            return false;
        }
        let edges = self.incoming(block).to_vec();
        let through = |input, edge| if self.is_phi_of(input, block) { self.input(input, edge) } else { input };
        let added: Vec<(Value, Value)> = edges
            .iter()
            .flat_map(|&edge| inputs.iter().map(move |&(phi, input)| (phi, through(input, edge))))
            .collect();
        self.release_inputs(onward);
        self.erase_all(&phis);
        edges.into_iter().for_each(|edge| self.function.body.bypass_target(edge));
        added.into_iter().for_each(|(phi, input)| self.add_input(phi, input));
        self.function.body.remove_blocks(&[block]);
        true
    }

    /// Leads `entry` straight to the target of `exit`, past blocks that have no effect, always end by that edge,
    /// and compute nothing that is used after them. They are left unreachable.
    pub fn skip_region(&mut self, entry: Edge, blocks: &[Block], exit: Edge) {
        let sites: Vec<_> = blocks.iter().flat_map(|&block| self.function.body.sites(block)).collect();
        for record in self.forget(sites.into_iter().filter(|&site| site != Site::On(exit))) {
            self.function.body.records.push(Site::On(entry), record);
        }
        self.function.body.records.copy(Site::On(exit), Site::On(entry));
        let (inputs, target) = (self.inputs(exit), self.target(exit));
        self.release_inputs(entry);
        self.function.body.retarget_edge(entry, target);
        inputs.into_iter().for_each(|(phi, input)| self.add_input(phi, input));
    }

    /// Removes the blocks that the entry does not lead to, and tells whether there were any. One whose address is
    /// taken is emptied instead.
    pub fn remove_unreachable(&mut self) -> bool {
        let is_bare_label =
            |block| self.label(block).is_some() && self[self.first_after_phis(block)].op == Op::Unreachable;
        let mut dead = self.unreachable_blocks();
        dead.retain(|&block| !(is_bare_label(block) && self.incoming(block).is_empty()));
        for &block in &dead {
            self.outgoing(block).to_vec().into_iter().rev().for_each(|edge| self.remove_edge(edge));
        }
        for &block in &dead {
            let code = &mut self.function.body.code;
            code.insts(block).for_each(|inst| self.uses.remove_all(code, inst));
            if let Some(label) = code.label(block) {
                let bare = code.add_block_after(block);
                code.set_label(bare, Some(label));
                code.append(bare, Inst::new(Op::Unreachable, Type::Void, &[]));
            }
        }
        self.function.body.remove_blocks(&dead);
        !dead.is_empty()
    }

    /// What a phi takes along an edge.
    pub fn input(&self, phi: Value, edge: Edge) -> Value {
        self[phi].args[self.input_index(edge)]
    }

    pub fn is_phi_of(&self, value: Value, block: Block) -> bool {
        self[value].is_phi() && self.block_of(value) == Some(block)
    }

    /// Each phi of the edge's target, with what it takes along the edge.
    pub(super) fn inputs(&self, edge: Edge) -> Vec<(Value, Value)> {
        self.phis(self.target(edge)).map(|phi| (phi, self.input(phi, edge))).collect()
    }

    pub(super) fn release_inputs(&mut self, edge: Edge) {
        self.inputs(edge).into_iter().for_each(|(_, input)| self.uses.remove(input));
    }

    pub(super) fn remove_edge(&mut self, edge: Edge) {
        self.release_inputs(edge);
        self.function.body.remove_edge(edge);
    }

    /// For records that may or may not have run: hides their stops, and gives records that are true either way.
    pub(super) fn forget(&mut self, sites: impl Iterator<Item = Site<Value>>) -> Vec<Record> {
        let records = &mut self.function.body.records;
        let mut doubts = Vec::new();
        for record in sites.flat_map(|site| records.at(site)).collect::<Vec<_>>() {
            match record {
                Record::Stop(stop) => records.hide(stop),
                Record::Bind(piece, _) => doubts.push(Record::Bind(piece, None)),
                Record::Assign(name, _) => doubts.push(Record::Assign(name, None)),
                Record::Stale(_) => doubts.push(record),
                Record::Label(..) | Record::Rejoin(..) | Record::Fault(_) => {}
            }
        }
        doubts
    }
}
