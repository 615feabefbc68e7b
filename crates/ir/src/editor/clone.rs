//! Duplicates blocks: the one edit behind jump threading, loop rotation, peeling and unrolling.
//!
//! A duplicated instruction has two definitions, and records anywhere may name it. So both copies get new numbers,
//! and the old one becomes a name that each copy assigns. No record has to be found or changed.

use super::Editor;
use crate::{Args, Block, Edge, Inst, Op, Type, Value};
use body::{Record, Site};
use rustc_hash::FxHashMap;

/// Where the copy's edges to the region's first block lead.
#[derive(Clone, Copy, PartialEq)]
pub enum BackEdges {
    ToOriginal,
    ToCopy,
}

pub struct Cloned {
    /// The copy of each block, in the order given.
    pub blocks: Vec<Block>,
    /// For each instruction's former number: its number now, and that of its copy.
    pub values: FxHashMap<Value, (Value, Value)>,
}

impl Editor<'_> {
    /// Whether [`Editor::clone_region`] would leave each inlined call of an anchored function in one piece, with one
    /// entry. Debuggers take the start of any other piece for a new call. The copy goes after the source of `entry`.
    pub fn can_clone(&self, blocks: &[Block], entry: Edge) -> bool {
        if !self.function.is_anchored {
            return true;
        }
        let instance = |inst: Value| Some(self.function.body.records.positions[self[inst].loc?].inlined_at);
        let place = instance(self.terminator(self.source(entry)));
        let insts = blocks.iter().flat_map(|&block| self.insts(block));
        let mut seen = insts.filter(|&inst| !self[inst].op.is_pure() && !self[inst].op.is_terminator());
        seen.all(|inst| self[inst].op == Op::Phi || instance(inst).is_none_or(|own| Some(own) == place))
    }

    /// Copies `blocks`, none of which is labelled or ends in an indirect jump, and leads `entries`, which are edges
    /// into the first, to its copy. The instructions of `blocks` are renumbered.
    pub fn clone_region(&mut self, blocks: &[Block], entries: &[Edge], back_edges: BackEdges) -> Cloned {
        let former: Vec<Value> = blocks.iter().flat_map(|&block| self.insts(block)).collect();
        let originals: Vec<Value> = former.iter().map(|&inst| self.renumber(inst)).collect();

        let mut copies: FxHashMap<Block, Block> = FxHashMap::default();
        let mut previous = self.source(entries[0]);
        // Numbers rise in source order, as far as it is known.
        let mut in_order = blocks.to_vec();
        in_order[1..].sort_unstable();
        for block in in_order {
            previous = self.function.body.code.add_block_after(previous);
            copies.insert(block, previous);
        }
        let mut values = FxHashMap::default();
        for (&former, &original) in former.iter().zip(&originals) {
            let mut inst = self[original].clone();
            if inst.op == Op::Phi {
                inst.args.clear();
            }
            let block = copies[&self.block(original)];
            let copy = self.function.body.code.append(block, inst);
            self.function.body.records.copy(Site::Before(original), Site::Before(copy));
            values.insert(former, (original, self.count_uses(copy)));
        }
        let copy_of: FxHashMap<Value, Value> = values.values().copied().collect();

        // Each input is still the original's value. The repair below finds the right version.
        let edges: Vec<Edge> = blocks.iter().flat_map(|&block| self.outgoing(block)).copied().collect();
        for edge in edges {
            let (target, inputs) = (self.target(edge), self.inputs(edge));
            let inner = copies.get(&target).filter(|_| target != blocks[0] || back_edges == BackEdges::ToCopy);
            let (from, likelihood) = (copies[&self.source(edge)], self.likelihood(edge));
            let new = self.function.body.code.add_edge(from, *inner.unwrap_or(&target));
            self.set_likelihood(new, likelihood);
            self.function.body.records.copy(Site::On(edge), Site::On(new));
            for (phi, input) in inputs {
                self.add_input(if inner.is_some() { copy_of[&phi] } else { phi }, input);
            }
        }
        for &edge in entries {
            let inputs = self.inputs(edge);
            self.release_inputs(edge);
            self.function.body.retarget_edge(edge, copies[&blocks[0]]);
            inputs.into_iter().for_each(|(phi, input)| self.add_input(copy_of[&phi], input));
        }

        for former in former {
            let (original, copy) = values[&former];
            let phis = self.repair(original, [original, copy].map(|value| (self.block(value), value)));
            // A binding that precedes the definition would see the other copy's value, so it gets none.
            if self.is_described(former) && !self.function.ghosts.early.contains(&former) {
                self.record_after(original, Record::Assign(former, Some(original)));
                self.record_after(copy, Record::Assign(former, Some(copy)));
                phis.into_iter().for_each(|phi| self.record_after(phi, Record::Rejoin(former, phi)));
            }
        }
        Cloned { blocks: blocks.iter().map(|block| copies[block]).collect(), values }
    }

    fn renumber(&mut self, former: Value) -> Value {
        if self[former].ty == Type::Void {
            return former;
        }
        let inst: Inst = self[former].clone();
        let new = self.function.body.insert_after(former, inst);
        self.count_uses(new);
        self.move_uses(former, new);
        self.take_out(former);
        self.make_assigned(former);
        new
    }

    fn record_after(&mut self, value: Value, record: Record) {
        self.function.body.records.push_front(Site::Before(self.following(value)), record);
        self.describe(value);
    }

    /// Gives each use of `original` whichever of the two definitions reaches it. Returns the phis that this took.
    pub(super) fn repair(&mut self, original: Value, definitions: [(Block, Value); 2]) -> Vec<Value> {
        let (mut distant, mut wanted) = (Vec::new(), Vec::new());
        for user in self.users(original) {
            let args: Args = self[user].args.clone();
            for index in (0..args.len()).filter(|&index| args[index] == original) {
                let block = self.block(user);
                let block = if self[user].op == Op::Phi { self.source(self.incoming(block)[index]) } else { block };
                match definitions.iter().find(|definition| definition.0 == block) {
                    Some(&(_, local)) => self.replace_use(user, index, local),
                    None => {
                        distant.push((user, index));
                        wanted.push(block);
                    }
                }
            }
        }
        if wanted.is_empty() {
            return Vec::new();
        }
        let (values, phis) = self.build_ssa(self[original].ty, &definitions, &wanted);
        distant.into_iter().zip(values).for_each(|((user, index), value)| self.replace_use(user, index, value));
        phis
    }
}
