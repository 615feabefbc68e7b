//! Edits that add what the source does not have: a longer prologue, a test, or another place for a slot.

use super::Editor;
use crate::{Block, Detail, Fence, Flags, Handlers, Inst, Op, Relocation, Slot, Symbol, Type, Value};
use body::Likelihood;
use cranelift_entity::EntitySet;
use std::sync::Arc;

impl Editor<'_> {
    /// Inserts before everything that the source does.
    pub fn insert_at_entry(&mut self, inst: Inst) -> Value {
        let inst = self.function.body.insert_first(self.entry(), inst);
        self.count_uses(inst)
    }

    /// Adds an empty block that runs just before `next` if `condition` holds, and gives its terminator. Unless it
    /// `rejoins`, what is put there must not return.
    pub fn branch_off(&mut self, next: Value, condition: Value, likelihood: Likelihood, rejoins: bool) -> Value {
        let (head, loc) = (self.block(next), self[next].loc);
        let rest = self.split_block(next);
        let code = &mut self.function.body.code;
        let side = code.add_block_after(head);
        let end = Inst::new(if rejoins { Op::Jump } else { Op::Unreachable }, Type::Void, &[]);
        let end = code.append(side, Inst { loc, ..end });
        if rejoins {
            code.add_edge(side, rest);
        }
        code.add_edge(head, side);
        code.swap_outgoing(head, 0, 1);
        let branch = code.terminator(head);
        code[branch].loc = loc;
        self.rewrite(branch, Inst::new(Op::Branch, Type::Void, &[condition]));
        self.set_likelihood(self.incoming(side)[0], likelihood);
        end
    }

    /// Has every exception that leaves the function do so by a `Resume`. `personality` serves if it has none yet.
    pub fn clean_up_after_exceptions(&mut self, personality: impl FnOnce() -> Symbol) {
        let mut own = None;
        for check in self.blocks().map(|block| self.terminator(block)).collect::<Vec<_>>() {
            let Some(handlers) = self[check].handlers() else { continue };
            own = Some(handlers.personality);
            let handlers = Handlers { cleans_up: !handlers.catches_all(), ..handlers.clone() };
            self.function.body.code[check].detail = Some(Arc::new(Detail::Handlers(handlers)));
        }
        let escapes = |inst: &Inst| inst.may_unwind() && !inst.flags.intersects(Flags::INVOKE | Flags::MUST_TAIL);
        let calls: Vec<Value> = self.all_insts().filter(|&inst| escapes(&self[inst])).collect();
        let Some(&first) = calls.first() else { return };
        let handlers = Handlers { personality: own.unwrap_or_else(personality), clauses: Vec::new(), cleans_up: true };
        let (handlers, types) = (Arc::new(Detail::Handlers(handlers)), [self[self[first].args[0]].ty, Type::I32]);
        let pad = self.function.body.code.append_block();
        // Last first, so that each instruction moves once.
        let caught: Vec<_> =
            calls.into_iter().rev().map(|call| self.make_invoke(call, &handlers, pad, types)).collect();
        let parts =
            [0, 1].map(|part| self.insert_phi(pad, types[part], &caught.iter().map(|it| it[part]).collect::<Vec<_>>()));
        let resume = self.function.body.code.append(pad, Inst::new(Op::Resume, Type::Void, &parts));
        self.count_uses(resume);
    }

    /// Gives a symbol the address of a block.
    pub fn label_block(&mut self, block: Block, label: Symbol) {
        self.function.body.code.set_label(block, Some(label));
    }

    pub fn set_fence(&mut self, slot: Slot, fence: Option<Fence>) {
        self.function.slots[slot].fence = fence;
    }

    /// Puts each slot at an offset from `base`, which the prologue computes and stores in `holder`.
    pub fn relocate_slots(&mut self, base: Value, holder: Slot, places: impl Iterator<Item = (Slot, u64)>) {
        let (ty, mut moved) = (self[base].ty, EntitySet::new());
        for (slot, offset) in places {
            let (old, bytes) = (self.leaf(Op::Slot(slot), ty), self.constant(ty, offset.into()));
            let address = Inst::new(Op::Offset, ty, &[base, bytes]).with_flags(Flags::IN_BOUNDS);
            // Each use computes it afresh, since that costs less than a register.
            for (user, index) in self.uses(old) {
                let next = match self[user].op {
                    Op::Phi => self.terminator(self.source(self.incoming(self.block(user))[index as usize])),
                    _ => user,
                };
                let new = self.insert_before(next, address.clone());
                self.replace_use(user, index as usize, new);
            }
            self.function.redefine_leaf(old, address);
            let data = &mut self.function.slots[slot];
            (data.fence, data.is_pinned, data.relocation) = (None, false, Some(Relocation { holder, offset }));
            moved.insert(slot);
        }
        let ghosts = &mut self.function.ghosts;
        for ghost in ghosts.values() {
            if let Some(&Inst { op: Op::Slot(slot), .. }) = ghosts.get(ghost)
                && let Some(Relocation { offset, .. }) =
                    self.function.slots[slot].relocation.filter(|_| moved.contains(slot))
            {
                let bytes = ghosts.add(Inst::constant(ty, offset.into()));
                ghosts.define(ghost, Inst::new(Op::Offset, ty, &[base, bytes]));
            }
        }
        self.described = None;
    }
}
