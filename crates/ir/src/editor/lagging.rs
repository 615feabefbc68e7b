//! Lagging regions, in which memory may be behind the source.
//!
//! DWARF cannot mark memory unavailable, so such a region has no stop, call, anchor or volatile or atomic access. In a
//! vector loop, the variables that the source assigns are unavailable.

use super::Editor;
use crate::{Block, Edge, Inst, Loc, Op, Type, Value};
use body::{Body, Record, Records, Site};
use std::iter::successors;

/// The blocks of a new loop that runs the first iterations of another, in the order in which they run. Each branch
/// tests `Undef`, for the pass to replace.
#[derive(Clone, Copy)]
pub struct LaggingLoop {
    /// Goes to `setup` if its condition holds, and otherwise to `join`. It must have no effect and cannot fault.
    pub guard: Block,
    pub setup: Block,
    /// Goes round again unless its condition holds. Its phis take their inputs from `setup` and from itself.
    pub body: Block,
    /// Must bring memory up to date.
    pub finish: Block,
    /// Leads to the old loop. Its phis take their inputs from `finish` and from `guard`.
    pub join: Block,
}

impl Editor<'_> {
    /// Puts a new loop on the edge into the loop of these blocks. The last iteration must still pass through those,
    /// or through a copy of them, so that all that is known after the loop comes from its own values and records.
    pub fn open_lagging_loop(&mut self, entry: Edge, blocks: &[Block]) -> LaggingLoop {
        let doubts = self.let_lag(blocks);
        let mut edge = entry;
        let [guard, setup, body, finish, join] = [(); 5].map(|()| {
            let block = self.split_edge(edge);
            edge = self.outgoing(block)[0];
            block
        });
        let undecided = self.leaf(Op::Undef, Type::I1);
        for (from, to) in [(guard, join), (body, body)] {
            self.function.body.code.add_edge(from, to);
            self.rewrite(self.terminator(from), Inst::new(Op::Branch, Type::Void, &[undecided]));
        }
        let start = Site::Before(self.terminator(setup));
        doubts.into_iter().for_each(|record| self.function.body.records.push(start, record));
        LaggingLoop { guard, setup, body, finish, join }
    }

    /// Moves a store to the exits of the loop of these blocks. It runs before each of them, nothing else in the loop
    /// touches its place, and nothing there can fault.
    pub fn defer_store(&mut self, store: Value, blocks: &[Block], exits: &[Edge]) {
        // The bindings stay true, since they still run.
        _ = self.let_lag(blocks);
        for &exit in exits {
            let (block, copy) = (self.split_edge(exit), self[store].clone());
            let copy = self.function.body.insert_first(block, copy);
            self.count_uses(copy);
        }
        self.erase_replaced(store);
    }

    /// Hides the stops of a loop, and gives records that are true after any number of its iterations.
    fn let_lag(&mut self, blocks: &[Block]) -> Vec<Record> {
        let is_observed = |inst: Value| match self[inst].op {
            Op::Store(access) => !access.is_plain(),
            op => op == Op::Call || op.has_effect() && !op.is_terminator(),
        };
        assert!(!blocks.iter().flat_map(|&block| self.insts(block)).any(is_observed), "memory lags where it is seen");
        let exits = |site: &_| matches!(*site, Site::On(edge) if !blocks.contains(&self.target(edge)));
        let sites = blocks.iter().flat_map(|&block| self.function.body.sites(block));
        let sites: Vec<_> = sites.filter(|site| !exits(site)).collect();
        self.forget(sites.into_iter())
    }

    /// Deletes a write of which `overwriter`, later in its block, leaves nothing. Between the two, nothing reads the
    /// place or can fault.
    pub fn drop_overwritten(&mut self, write: Value, overwriter: Value) {
        let passed = successors(self.next(write), |&inst| self.next(inst).filter(|_| inst != overwriter));
        let passed: Vec<Value> = passed.collect();
        // The bindings stay true, since they still run.
        _ = self.forget(passed.iter().copied().map(Site::Before));
        self.open_no_call(&passed, self[write].loc);
        self.erase_replaced(write);
    }

    /// `break FUNCTION` stops where an inlined call starts, even if its stops are hidden. So these instructions, whose
    /// stops are, count as part of the calling statement, unless `before` is in their call already.
    fn open_no_call(&mut self, insts: &[Value], before: Option<Loc>) {
        let Body { code, records } = &mut self.function.body;
        let open: Vec<Loc> = successors(before, |&loc| records.positions[loc].inlined_at).skip(1).collect();
        let new_call =
            |records: &Records<Value>, loc: Loc| records.positions[loc].inlined_at.filter(|call| !open.contains(call));
        for &inst in insts {
            code[inst].loc = successors(code[inst].loc, |&loc| new_call(records, loc)).last();
            for record in records.drain(Site::Before(inst)) {
                if !matches!(record, Record::Stop(stop) if new_call(records, stop.loc).is_some()) {
                    records.push(Site::Before(inst), record);
                }
            }
        }
    }

    /// Has `finish` go straight to the old loop if `condition` holds, with these inputs for its phis. Gives that edge.
    pub fn bypass_join(&mut self, lagging: LaggingLoop, condition: Value, inputs: &[(Value, Value)]) -> Edge {
        let header = self.target(self.outgoing(lagging.join)[0]);
        let code = &mut self.function.body.code;
        let edge = code.add_edge(lagging.finish, header);
        code.swap_outgoing(lagging.finish, 0, 1);
        self.rewrite(self.terminator(lagging.finish), Inst::new(Op::Branch, Type::Void, &[condition]));
        inputs.iter().for_each(|&(phi, input)| self.add_input(phi, input));
        edge
    }

    /// Has a phi of the old loop start from where the new one got to, which is `reached` if that ran.
    pub fn resume_from(&mut self, lagging: LaggingLoop, phi: Value, reached: Value) {
        let index = self.input_index(self.outgoing(lagging.join)[0]);
        let start = self.insert_phi(lagging.join, self[phi].ty, &[reached, self[phi].args[index]]);
        self.replace_use(phi, index, start);
    }
}
