//! Code motion: edits that run an instruction somewhere else than the source does.
//!
//! What the source says of an access holds only where the source makes it. So the edit, not the pass, drops it from an
//! instruction that may now run where it did not.
//!
//! A fault is an observation. So an instruction that can fault passes no effect, and goes no further than the next block
//! or the one before. The edit notes the variables that are assigned on the way, which a crash there does not show.

use super::Editor;
use crate::{Block, Function, Inst, Op, Value};
use body::{Body, Record, Site};

impl Editor<'_> {
    /// Moves an instruction up to just before `next`, which dominates it. Every path from there would have run it. If it
    /// can fault, `next` is the jump to its block.
    pub fn hoist(&mut self, inst: Value, next: Value) {
        self.check_hoist(inst, next);
        self.displace(inst, next, inst);
        self.move_up(inst, next);
    }

    /// As [`Editor::hoist`], when some paths from `next` would not have run it. It cannot fault there, and a load's
    /// address is as aligned there as the load says.
    pub fn speculate(&mut self, inst: Value, next: Value) {
        self.check_hoist(inst, next);
        self.move_up(inst, next);
        self.forget_guard(inst);
    }

    /// Loads from `address` what `load` is sure to load next, before `next`, which is a jump to its block.
    pub fn hoist_copy(&mut self, load: Value, address: Value, next: Value) -> Value {
        let copy = self.copy_load(load, address, next);
        self.displace(copy, next, load);
        copy
    }

    fn copy_load(&mut self, load: Value, address: Value, next: Value) -> Value {
        let Inst { op, ty, loc, .. } = self[load];
        assert!(matches!(op, Op::Load(access) if access.is_plain()), "only a plain load is copied");
        self.insert_before(next, Inst { loc, ..Inst::new(op, ty, &[address]) })
    }

    /// Is to [`Editor::hoist_copy`] what [`Editor::speculate`] is to [`Editor::hoist`].
    pub fn speculate_copy(&mut self, load: Value, address: Value, next: Value) -> Value {
        let copy = self.copy_load(load, address, next);
        self.forget_guard(copy);
        copy
    }

    /// Moves an instruction down to just before `next`, which dominates its uses. It gets a new number, since what is
    /// learnt about it there need not hold where it was.
    pub fn sink(&mut self, inst: Value, next: Value) -> Value {
        self.check_motion(inst, next);
        let (dominators, target) = (self.dominators(), self.block(next));
        assert!(dominators.dominates(self.block(inst), target), "an instruction is sunk off its path");
        for (user, index) in self.uses(inst) {
            let block = self.block(user);
            let block =
                if self[user].op == Op::Phi { self.source(self.incoming(block)[index as usize]) } else { block };
            assert!(dominators.dominates(target, block), "an instruction is sunk below a use");
        }
        let sunk = self.insert_before(next, self[inst].clone());
        self.displace(sunk, inst, sunk);
        self.move_uses(inst, sunk);
        self.erase(inst);
        let twins = &mut self.function.ghosts.twins;
        let original = twins.remove(&inst).unwrap_or(inst);
        twins.insert(sunk, original);
        sunk
    }

    /// Declares that `fused` does the work of several loads, of which `first` was the first in its block.
    pub fn fuse_loads(&mut self, first: Value, fused: Value) {
        self.function.body.code[fused].loc = self[first].loc;
        self.displace(fused, first, fused);
    }

    /// Notes that `moved`, if it can fault, runs at one end of the way from `above` to `below`, and the source runs it
    /// at the other.
    fn displace(&mut self, moved: Value, above: Value, below: Value) {
        if !Function::can_fault(self, moved) {
            return;
        }
        let onward = |&site: &Site<Value>| match site {
            Site::Before(inst) if inst == below => None,
            Site::Before(inst) => self.next(inst).map(Site::Before).or_else(|| {
                let mut edges = self.outgoing(self.block(inst)).iter();
                let edge = edges.find(|&&edge| self.target(edge) == self.block(below));
                Some(Site::On(*edge.expect("what can fault is moved past a block")))
            }),
            Site::On(edge) => self.first(self.target(edge)).map(Site::Before),
        };
        let (records, mut assigned) = (&self.function.body.records, Vec::new());
        for site in std::iter::successors(Some(Site::Before(above)), onward).skip(1) {
            if let Site::Before(passed) = site
                && passed != below
            {
                let is_effect = self[passed].has_effect() && !self[passed].op.is_terminator();
                assert!(!is_effect || !Function::can_fault(self, passed), "what can fault is moved past an effect");
            }
            assigned.extend(
                records.at(site).filter_map(|it| if let Record::Bind(piece, _) = it { Some(piece) } else { None }),
            );
        }
        let Some(loc) = self[moved].loc else { return };
        assigned.extend(records.displaced.get(&loc).into_iter().flatten());
        assigned.sort_unstable();
        assigned.dedup();
        // Other instructions may have the position that it had.
        let records = &mut self.function.body.records;
        let loc = records.positions.push(records.positions[loc]);
        records.displaced.insert(loc, assigned);
        self.function.body.code[moved].loc = Some(loc);
    }

    /// Runs all of a block but its terminator before `branch`, whichever way that goes.
    pub(super) fn speculate_block(&mut self, block: Block, branch: Value) {
        while let Some(inst) = self.first(block).filter(|&inst| self.next(inst).is_some()) {
            assert!(self[inst].op.is_pure() && !Function::can_fault(self, inst), "it may not run unconditionally");
            self.move_up(inst, branch);
        }
    }

    fn check_motion(&self, inst: Value, next: Value) {
        let is_pinned = |inst: Value| matches!(self[inst].op, Op::Phi | Op::Result(_));
        assert!(!self[inst].has_effect(), "an effect is moved");
        assert!(!is_pinned(inst) && !is_pinned(next), "a phi or a result is parted from its place");
    }

    fn check_hoist(&self, inst: Value, next: Value) {
        self.check_motion(inst, next);
        let (dominators, target) = (self.dominators(), self.block(next));
        assert!(dominators.dominates(target, self.block(inst)), "an instruction is hoisted off its path");
        let is_ready = |&arg: &Value| self.block_of(arg).is_none_or(|block| dominators.dominates(block, target));
        assert!(self[inst].args.iter().all(is_ready), "an instruction is hoisted above an argument");
    }

    fn move_up(&mut self, inst: Value, next: Value) {
        // It may now run where the ghost that it stood in for has another value.
        self.function.ghosts.twins.remove(&inst);
        self.function.body.remove(inst);
        self.function.body.place_before(inst, next);
    }

    /// The memory may hold another type on the paths that the guard kept out. Flags need no such care: a broken
    /// promise spoils only a result that those paths do not use. Nor has it a line to report a fault at.
    fn forget_guard(&mut self, inst: Value) {
        if let Inst { op: Op::Load(access), loc, .. } = &mut self.function.body.code[inst] {
            (access.tag, *loc) = (None, None);
        }
    }
}

impl Function {
    /// Puts a record at each instruction that can fault but is no effect, and so may yet be moved past other records.
    pub fn mark_faults(&mut self) {
        let Body { code, records } = &mut self.body;
        if self.is_anchored || records.pieces.is_empty() {
            return;
        }
        for inst in code.all_insts().collect::<Vec<_>>() {
            let can_fault = match code[inst].op {
                Op::Load(access) => access.is_plain() && !matches!(code[code[inst].args[0]].op, Op::Slot(_)),
                op => op.is_pure() && Function::can_fault(code, inst),
            };
            let Some(mut loc) = code[inst].loc.filter(|_| can_fault) else { continue };
            if !records.displaced.contains_key(&loc) {
                loc = records.positions.push(records.positions[loc]);
            }
            code[inst].loc = Some(loc);
            records.push(Site::Before(inst), Record::Fault(loc));
        }
    }
}
