//! What a pass may do to this function without misleading a debugger. `-Og` promises more, and so allows less.

use super::Editor;
use crate::{Block, Inst, InstId, Loc, Op, Traits, flow};
use body::{Record, Site, Stop};

impl Editor<'_> {
    /// Whether a debugger may look at the program's state when it is at this instruction.
    pub fn is_observed(&self, inst: &Inst) -> bool {
        inst.is_ordered() || self.is_anchored && inst.traits.contains(Traits::CAN_FAULT)
    }

    /// Whether allocated instructions may change places, or be predicated. At `-Og`, `drop_keeps` has judged what each
    /// register holds at each instruction that can fault.
    pub fn may_reorder(&self) -> bool {
        !self.is_anchored
    }

    /// Whether blocks may leave the source's order. A breakpoint goes to its line's lowest address.
    pub fn may_reorder_blocks(&self) -> bool {
        !self.is_anchored
    }

    /// Any block may move if it holds only the compiler's own code.
    pub fn may_move_block(&self, block: Block) -> bool {
        self.may_reorder_blocks() || !self.code().insts(block).any(|id| self[id].op == Op::Generic(ir::Op::Anchor))
    }

    /// A block may move to a higher address if no breakpoint belongs in it, and it lies within one inlined call.
    pub fn may_move_block_later(&self, block: Block) -> bool {
        let sites = self.code().incoming(block).iter().copied().map(Site::On).chain(self.body.sites(block));
        let mut records = sites.flat_map(|site| self.body.records.at(site));
        let mut calls = self.code().insts(block).filter_map(|id| self.inlined_call(id));
        self.may_move_block(block)
            || !records.any(|record| matches!(record, Record::Stop(Stop { leads: true, .. }) | Record::Label(..)))
                && calls.next().is_none_or(|first| calls.all(|call| call == first))
    }

    /// At `-Og`, the inlined call that a debugger sees an instruction in: `Some(None)` for the function itself. Each
    /// call must stay in one piece, since debuggers take the start of any other for a new call.
    pub fn inlined_call(&self, id: InstId) -> Option<Option<Loc>> {
        let inst = &self[id];
        let is_seen =
            inst.op == Op::Generic(ir::Op::Anchor) || inst.traits.intersects(Traits::CALL | Traits::CAN_FAULT);
        inst.loc.filter(|_| is_seen && self.is_anchored).map(|loc| self.body.records.positions[loc].inlined_at)
    }

    /// At `-Og` only the dispatch of a computed goto is worth a second address for its lines.
    pub fn may_duplicate(&self, block: Block) -> bool {
        !self.is_anchored || flow::ends_in_computed_goto(self.code(), block)
    }

    /// A tail call takes the function's frame out of the backtrace.
    pub fn may_make_tail_call(&self, call: InstId) -> bool {
        !self.is_anchored || self[call].flags.contains(ir::Flags::MUST_TAIL)
    }

    /// Whether some paths may go without the frame. At `-Og` a variable may be in its slot at any stop.
    pub fn may_shrink_wrap(&self) -> bool {
        !self.is_anchored
    }

    /// Whether an instruction may join the end of a bundle. At `-Og` a fault must show the state just before it, and
    /// no stop may be trapped between two instructions that are observed.
    pub fn may_bundle(&self, mut members: impl Iterator<Item = InstId>, next: InstId) -> bool {
        let is_seen = |id| flow::has_code(self.code(), id) && self.is_observed(&self[id]);
        !self.is_anchored || !(self[next].traits.contains(Traits::CAN_FAULT) || is_seen(next) && members.any(is_seen))
    }
}
