//! Edits of instructions and their places.
//!
//! An instruction that leaves the code keeps its operation and arguments, and so is its own ghost.

use super::Editor;
use crate::{Args, Block, Flags, Inst, Op, Type, Value};
use body::Site;

impl Editor<'_> {
    /// Unless it has a source position, the new instruction takes that of `next`.
    pub fn insert_before(&mut self, next: Value, inst: Inst) -> Value {
        let inst = Inst { loc: inst.loc.or(self[next].loc), ..inst };
        let next = if self[next].op == Op::Phi { self.first_after_phis(self.block(next)) } else { next };
        let inst = self.function.body.insert_before(next, inst);
        self.count_uses(inst)
    }

    /// Unless it has a source position, the new instruction takes that of `previous`.
    pub fn insert_after(&mut self, previous: Value, inst: Inst) -> Value {
        let inst = Inst { loc: inst.loc.or(self[previous].loc), ..inst };
        let previous = self.previous(self.following(previous)).expect("`previous` precedes it");
        let inst = self.function.body.insert_after(previous, inst);
        self.count_uses(inst)
    }

    /// An input that is not known yet can be `Undef`, and be set with [`Editor::replace_use`].
    pub fn insert_phi(&mut self, block: Block, ty: Type, inputs: &[Value]) -> Value {
        let phi = self.function.body.insert_first(block, Inst::new(Op::Phi, ty, inputs));
        self.count_uses(phi)
    }

    /// Replaces and deletes `old`. In every bit, `new` equals it, and is computed by the time that it would be.
    pub fn replace_with_equal(&mut self, old: Value, new: Value) {
        assert_ne!(old, new);
        self.move_uses(old, new);
        let is_ready = self[old].op != Op::Phi || self.float_above_records(new, self.block(old));
        self.take_out(old);
        let ty = self[old].ty;
        self.function.body.code[old] = Inst::new(Op::Copy, ty, &[new]);
        if !is_ready || self.function.ghosts.early.contains(&old) {
            self.function.ghosts.early.insert(new);
        }
        self.describe_operands(old);
    }

    /// Has an instruction compute the same value, or have the same effect, in another way. A terminator keeps its
    /// edges, and a phi stays a phi.
    pub fn rewrite(&mut self, inst: Value, new: Inst) {
        assert!(new.ty == self[inst].ty && (new.op == Op::Phi) == (self[inst].op == Op::Phi));
        let code = &mut self.function.body.code;
        self.uses.remove_all(code, inst);
        code[inst] = Inst { loc: code[inst].loc, ..new };
        self.count_uses(inst);
    }

    /// Changes one argument to a value that serves `user` as well: equal on this path, or in the bits that it reads.
    /// The user's result must not change in any bit.
    pub fn replace_use(&mut self, user: Value, index: usize, new: Value) {
        let old = std::mem::replace(&mut self.function.body.code[user].args[index], new);
        self.uses.remove(old);
        self.uses.add(new, user, index);
    }

    pub fn set_flags(&mut self, inst: Value, flags: Flags) {
        self.function.body.code[inst].flags = flags;
    }

    /// Deletes an instruction that has no effect, and that nothing uses.
    pub fn erase(&mut self, inst: Value) {
        self.erase_all(&[inst]);
    }

    /// Deletes instructions that have no effect, and that only each other use.
    pub fn erase_all(&mut self, dead: &[Value]) {
        assert!(dead.iter().all(|&inst| !self[inst].has_effect()), "an effect is erased");
        self.delete(dead);
    }

    /// Deletes an effect whose work other instructions now do in its place. Nothing uses its result.
    pub fn erase_replaced(&mut self, effect: Value) {
        self.delete(&[effect]);
    }

    fn delete(&mut self, dead: &[Value]) {
        let phis: Vec<(Block, Value)> =
            dead.iter().filter(|&&inst| self[inst].op == Op::Phi).map(|&phi| (self.block(phi), phi)).collect();
        dead.iter().for_each(|&inst| self.take_out(inst));
        dead.iter().for_each(|&inst| self.describe_operands(inst));
        assert!(dead.iter().all(|&inst| self.use_count(inst) == 0), "an instruction that is in use is erased");
        self.describe_dead_phis(phis);
    }

    pub(super) fn block(&self, inst: Value) -> Block {
        self.block_of(inst).expect("the instruction is in a block")
    }

    /// The first instruction after this one that another may be put before.
    pub(super) fn following(&self, inst: Value) -> Value {
        let mut rest = std::iter::successors(self.next(inst), |&inst| self.next(inst));
        rest.find(|&inst| !matches!(self[inst].op, Op::Phi | Op::Result(_))).expect("a block ends in a terminator")
    }

    pub(super) fn count_uses(&mut self, inst: Value) -> Value {
        self.uses.add_all(&self.function.body.code, inst);
        inst
    }

    pub(super) fn take_out(&mut self, inst: Value) {
        self.uses.remove_all(&self.function.body.code, inst);
        self.function.body.remove(inst);
    }

    pub(super) fn move_uses(&mut self, old: Value, new: Value) {
        self.uses(old).into_iter().for_each(|(user, index)| self.replace_use(user, index as usize, new));
    }

    pub(super) fn add_input(&mut self, phi: Value, input: Value) {
        let index = self[phi].args.len();
        self.uses.add(input, phi, index);
        self.function.body.code[phi].args.push(input);
    }

    /// Leaves a ghost that only `Assign` records give a value.
    pub(super) fn make_assigned(&mut self, value: Value) -> Args {
        let inst = Inst::new(Op::Assigned, self[value].ty, &[]);
        std::mem::replace(&mut self.function.body.code[value], inst).args
    }

    /// Records at a block's start name its phis, so what replaces a phi must come before them. Tells whether it does.
    fn float_above_records(&mut self, value: Value, block: Block) -> bool {
        if self.block_of(value) != Some(block) || self[value].op == Op::Phi {
            return true;
        }
        let after = self.next(value).expect("a value is no terminator");
        let before: Vec<Value> = self.insts(block).take_while(|&inst| inst != after).collect();
        if before.iter().any(|&inst| self[inst].op.has_effect()) {
            return false;
        }
        for &inst in before.iter().rev() {
            let records = self.function.body.records.take(Site::Before(inst));
            self.function.body.records.prepend(Site::Before(after), records);
        }
        true
    }
}
