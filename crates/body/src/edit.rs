//! Edits of order and control flow that both forms of code share. Records stay where the source put them.

use crate::{Block, Body, Edge, Instruction, Record, Site};

impl<I: Instruction> Body<I> {
    /// Inserts directly before `next`, and so after the records that precede it.
    pub fn insert_before(&mut self, next: I::Id, inst: I) -> I::Id {
        let inst = self.code.create(inst);
        self.place_before(inst, next);
        inst
    }

    /// Inserts directly after `previous`, and so before the records that follow it.
    pub fn insert_after(&mut self, previous: I::Id, inst: I) -> I::Id {
        let inst = self.code.create(inst);
        self.code.link(inst, self.block_holding(previous), Some(previous));
        inst
    }

    /// Inserts before everything in the block, records included. This is how a phi is added.
    pub fn insert_first(&mut self, block: Block, inst: I) -> I::Id {
        let inst = self.code.create(inst);
        self.code.link(inst, block, None);
        inst
    }

    /// As [`Body::insert_before`], for an instruction that exists but is in no block.
    pub fn place_before(&mut self, inst: I::Id, next: I::Id) {
        self.code.link(inst, self.block_holding(next), self.code.previous(next));
        self.hand_over(Site::Before(next), Site::Before(inst));
    }

    /// Takes an instruction out of its block. To change a terminator, overwrite it instead.
    pub fn remove(&mut self, inst: I::Id) {
        let next = self.code.next(inst).expect("a terminator is not removed");
        self.hand_over(Site::Before(inst), Site::Before(next));
        self.code.unlink(inst);
    }

    /// Drops what follows an instruction that now leaves the function, such as a tail call. The stops there are
    /// hidden, since the source still reaches them.
    pub fn end_block_with(&mut self, last: I::Id) {
        while let Some(inst) = self.code.next(last) {
            for record in self.records.drain(Site::Before(inst)) {
                if let Record::Stop(stop) = record {
                    self.records.hide(stop);
                }
            }
            self.code.unlink(inst);
        }
    }

    /// Moves `inst` and what follows it, with the block's edges, to a new block that comes next in order. The old
    /// block ends in a jump to it, and keeps the records before `inst`.
    pub fn split_block(&mut self, inst: I::Id) -> Block {
        let block = self.block_holding(inst);
        let rest = self.code.add_block_after(block);
        self.insert_before(inst, I::jump());
        self.move_tail(Some(inst), rest);
        self.code.move_outgoing(block, rest);
        self.code.add_edge(block, rest);
        rest
    }

    /// Puts a new block on the edge, after its source in order. The block takes the edge's records.
    pub fn split_edge(&mut self, edge: Edge) -> Block {
        let middle = self.code.cfg().source(edge);
        let middle = self.code.add_block_after(middle);
        self.code.divert(edge, middle);
        let jump = self.code.append(middle, I::jump());
        self.hand_over(Site::On(edge), Site::Before(jump));
        middle
    }

    /// Joins to `block` the only block that it leads to, which has no other predecessor and no phis.
    pub fn merge_successor(&mut self, block: Block) {
        let edge = self.code.outgoing(block)[0];
        let (jump, next) = (self.code.terminator(block), self.code.target(edge));
        let first = self.code.first_after_phis(next);
        self.hand_over(Site::On(edge), Site::Before(first));
        self.remove_edge(edge);
        self.move_tail(Some(first), block);
        self.remove(jump);
        self.code.move_outgoing(next, block);
        self.code.remove_block(next);
    }

    /// Removes an edge that is never taken, with its phi inputs. Later edges out of its source move up by one.
    pub fn remove_edge(&mut self, edge: Edge) {
        self.detach_target(edge);
        self.code.detach_source(edge);
    }

    /// Leads an edge elsewhere. It becomes the last edge into `to`, whose phis each need one more input.
    pub fn retarget_edge(&mut self, edge: Edge, to: Block) {
        self.detach_target(edge);
        self.code.attach_target(edge, to);
    }

    /// Leads an edge past its target, a block that only jumps, and copies the records that it would have passed on
    /// to the edge. The new target's phis each need one more input.
    pub fn bypass_target(&mut self, edge: Edge) {
        let block = self.code.target(edge);
        let onward = self.code.outgoing(block)[0];
        self.records.copy(Site::Before(self.code.terminator(block)), Site::On(edge));
        self.records.copy(Site::On(onward), Site::On(edge));
        self.retarget_edge(edge, self.code.target(onward));
    }

    /// Removes blocks that nothing else leads to, with their edges and records.
    pub fn remove_blocks(&mut self, blocks: &[Block]) {
        for &block in blocks {
            while let Some(&edge) = self.code.outgoing(block).last() {
                self.remove_edge(edge);
            }
        }
        for &block in blocks {
            while let Some(inst) = self.code.last(block) {
                self.code.unlink(inst);
            }
            self.code.remove_block(block);
        }
    }

    /// Removes the blocks that cannot run. A label among them moves to a block that holds just `unreachable`, so
    /// that its symbol still has an address.
    pub fn remove_unreachable(&mut self, unreachable: I) {
        let dead = self.code.unreachable_blocks();
        let labels: Vec<_> = dead.iter().filter_map(|&block| self.code.label(block)).collect();
        self.remove_blocks(&dead);
        for label in labels {
            let block = self.code.append_block();
            self.code.set_label(block, Some(label));
            self.code.append(block, unreachable.clone());
        }
    }

    /// The sites in a block and then those on its outgoing edges.
    pub fn sites(&self, block: Block) -> impl Iterator<Item = Site<I::Id>> + '_ {
        self.code.insts(block).map(Site::Before).chain(self.code.outgoing(block).iter().copied().map(Site::On))
    }

    /// Every record that is in the function now, in layout order.
    pub fn placed_records(&self) -> impl Iterator<Item = Record> + '_ {
        self.code.blocks().flat_map(|block| self.sites(block)).flat_map(|site| self.records.at(site))
    }

    /// Hides the stops before an instruction that is about to run at once with the one before it.
    pub fn hide_stops_before(&mut self, inst: I::Id) {
        for record in self.records.drain(Site::Before(inst)) {
            match record {
                Record::Stop(stop) => self.records.hide(stop),
                _ => self.records.push(Site::Before(inst), record),
            }
        }
    }

    /// Keeps only the records that `keep` accepts.
    pub fn retain_records(&mut self, keep: impl Fn(Record) -> bool) {
        let sites: Vec<_> = self.code.blocks().flat_map(|block| self.sites(block)).collect();
        for site in sites {
            if !self.records.at(site).all(&keep) {
                let list = self.records.take(site);
                let kept: Vec<_> = self.records.read(&list).filter(|&record| keep(record)).collect();
                kept.into_iter().for_each(|record| self.records.push(site, record));
            }
        }
    }

    fn block_holding(&self, inst: I::Id) -> Block {
        self.code.block_of(inst).expect("the instruction is in a block")
    }

    fn hand_over(&mut self, from: Site<I::Id>, to: Site<I::Id>) {
        if self.records.at(from).next().is_some() {
            let list = self.records.take(from);
            self.records.prepend(to, list);
        }
    }

    fn move_tail(&mut self, mut cursor: Option<I::Id>, to: Block) {
        while let Some(inst) = cursor {
            cursor = self.code.next(inst);
            self.code.unlink(inst);
            self.code.place_last(inst, to);
        }
    }

    fn detach_target(&mut self, edge: Edge) {
        let index = self.code.input_index(edge);
        let mut cursor = self.code.first(self.code.target(edge));
        while let Some(phi) = cursor.filter(|&inst| self.code[inst].is_phi()) {
            self.code[phi].remove_input(index);
            cursor = self.code.next(phi);
        }
        self.code.detach_target(edge);
    }
}
