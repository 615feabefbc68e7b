//! Code motion: edits that run an instruction somewhere else than the source does.
//!
//! What the source says of an access holds only where the source makes it. So the edit, not the pass, drops it from an
//! instruction that may now run where it did not.

use super::Editor;
use crate::{Block, Function, Inst, Op, Value};

impl Editor<'_> {
    /// Moves an instruction up to just before `next`, which dominates it. Every path from there would have run it.
    pub fn hoist(&mut self, inst: Value, next: Value) {
        self.check_hoist(inst, next);
        self.move_up(inst, next);
    }

    /// As [`Editor::hoist`], when some paths from `next` would not have run it. It cannot fault there, and a load's
    /// address is as aligned there as the load says.
    pub fn speculate(&mut self, inst: Value, next: Value) {
        self.check_hoist(inst, next);
        self.move_up(inst, next);
        self.forget_guard(inst);
    }

    /// Loads before `next`, from `address`, what `load` is sure to load on every path from there.
    pub fn hoist_copy(&mut self, load: Value, address: Value, next: Value) -> Value {
        let Inst { op, ty, loc, .. } = self[load];
        assert!(matches!(op, Op::Load(access) if access.is_plain()), "only a plain load is copied");
        self.insert_before(next, Inst { loc, ..Inst::new(op, ty, &[address]) })
    }

    /// Is to [`Editor::hoist_copy`] what [`Editor::speculate`] is to [`Editor::hoist`].
    pub fn speculate_copy(&mut self, load: Value, address: Value, next: Value) -> Value {
        let copy = self.hoist_copy(load, address, next);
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
        self.move_uses(inst, sunk);
        self.erase(inst);
        let twins = &mut self.function.ghosts.twins;
        let original = twins.remove(&inst).unwrap_or(inst);
        twins.insert(sunk, original);
        sunk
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
    /// promise spoils only a result that those paths do not use.
    fn forget_guard(&mut self, inst: Value) {
        if let Op::Load(access) = &mut self.function.body.code[inst].op {
            access.tag = None;
        }
    }
}
