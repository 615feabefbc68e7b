//! Which instructions must keep their order, and how many cycles apart.

use super::{Access, Model};
use crate::late::live_units::{units, written};
use cranelift_entity::EntitySet;
use mir::{Editor, Inst, InstId, Machine, Op, Operand, Place, RegisterSet, Slot, Traits};

/// What an instruction's dependences follow from.
pub(super) struct Node<'a> {
    pub id: InstId,
    pub inst: &'a Inst,
    pub has_code: bool,
    pub is_barrier: bool,
    reads: RegisterSet,
    writes: RegisterSet,
    loads: bool,
    stores: bool,
    access: Option<Access>,
}

impl Node<'_> {
    /// Whatever follows it runs later than it does.
    pub fn ends_packet(&self) -> bool {
        self.is_barrier || self.inst.is_terminator() || self.inst.traits.contains(Traits::CALL)
    }
}

pub(super) struct Dependences<'a> {
    function: &'a Editor<'a>,
    machine: &'a Machine,
    model: &'a dyn Model,
    /// The slots that a pointer may lead to.
    exposed: EntitySet<Slot>,
}

impl<'a> Dependences<'a> {
    pub fn new(function: &'a Editor<'a>, machine: &'a Machine, model: &'a dyn Model) -> Self {
        let (code, mut exposed) = (function.code(), EntitySet::new());
        for inst in code.all_insts().map(|id| &code[id]) {
            for operand in &inst.operands {
                if let Operand::Slot(slot, _) = *operand
                    && model.usage(function, inst).access.is_none()
                {
                    exposed.insert(slot);
                }
            }
        }
        Dependences { function, machine, model, exposed }
    }

    pub fn node(&self, id: InstId) -> Node<'a> {
        let (code, inst) = (self.function.code(), &self.function[id]);
        let usage = self.model.usage(self.function, inst);
        let in_slot = |slot, offset: u32, bytes| Access { base: Operand::Slot(slot, 0), offset: offset.into(), bytes };
        let spilled = inst.regs().find_map(|reg| match reg.place {
            Place::Stack(slot) => Some(in_slot(slot, 0, self.function.slots[slot].size as i64)),
            _ => None,
        });
        let is_spill = !inst.is_empty() && inst.defs().any(|reg| matches!(reg.place, Place::Stack(_)));
        Node {
            id,
            inst,
            has_code: mir::flow::has_code(code, id),
            is_barrier: usage.is_barrier || matches!(inst.op, Op::Entry | Op::Nop | Op::Generic(ir::Op::Anchor)),
            reads: units(self.machine, inst.uses()) | usage.reads,
            writes: written(self.machine, inst) | usage.writes,
            loads: inst.traits.contains(Traits::READS_MEMORY) || (spilled.is_some() && !is_spill),
            stores: inst.traits.contains(Traits::EFFECT)
                || is_spill
                || matches!(inst.op, Op::Generic(ir::Op::Keep(..))),
            access: spilled.or(usage.access),
        }
    }

    /// How many cycles `later` must follow `earlier`, or `None` if they may change places.
    pub fn distance(&self, earlier: &Node, later: &Node) -> Option<u32> {
        let passed = earlier.writes & later.reads;
        let is_overwritten = earlier.writes.intersects(later.writes);
        let conflicts = (earlier.stores && (later.loads || later.stores) || earlier.loads && later.stores)
            && self.may_overlap(earlier.access, later.access);
        // A stop needs an address between the same two effects, and a packet has only one. So where there are packets,
        // the work between two effects stays there, and effects share a packet only to build the frame.
        let effects = [earlier, later].iter().filter(|node| node.inst.is_ordered()).count();
        let has_packets = self.model.has_packets();
        // A crash must show the effects that come before it, and no others.
        let can_fault = |node: &Node| node.inst.traits.contains(Traits::CAN_FAULT) && !node.inst.is_ordered();
        let is_confined = has_packets || can_fault(earlier) || can_fault(later);
        let is_ordered = effects == 2 || effects == 1 && is_confined || later.ends_packet();
        if passed.is_empty() && !is_overwritten && !earlier.reads.intersects(later.writes) && !conflicts && !is_ordered
        {
            return None;
        }
        if !earlier.has_code || !later.has_code {
            return Some(0);
        }
        // A callee writes when the packet is done. Of two predicated writes, `fits` sees that only one runs.
        let shared = earlier.inst.traits & later.inst.traits;
        let writes_twice =
            is_overwritten && !later.inst.traits.contains(Traits::CALL) && !shared.contains(Traits::PREDICATED);
        // A packet that faults has no effect at all.
        let is_undone = earlier.inst.traits.contains(Traits::EFFECT) && can_fault(later);
        // An unwinder reads a caller's rules inside the packet of its call, where they are still those from before it.
        let is_unframed = earlier.inst.traits.contains(Traits::FRAME)
            && later.inst.traits & (Traits::CALL | Traits::RETURN) == Traits::CALL;
        let are_apart = has_packets && (effects == 2 && !shared.contains(Traits::FRAME) || is_undone || is_unframed);
        let latency = if passed.is_empty() { 0 } else { self.model.latency(earlier.inst, later.inst, passed) };
        Some(latency.max(u32::from(writes_twice || are_apart || conflicts && earlier.stores && later.loads)))
    }

    /// Whether `next` has a slot beside the members of a packet.
    pub fn has_slot(&self, members: &[&Node], next: &Node) -> bool {
        let coded = members.iter().copied().chain([next]).filter(|node| node.has_code);
        let insts: smallvec::SmallVec<[&Inst; 8]> = coded.map(|node| node.inst).collect();
        !next.has_code || insts.len() == 1 || self.model.fits(self.function, &insts)
    }

    /// If a base register changes between two accesses, that alone keeps them in order.
    fn may_overlap(&self, first: Option<Access>, second: Option<Access>) -> bool {
        let is_private = |access: Access| matches!(access.base, Operand::Slot(slot, _) if !self.exposed.contains(slot));
        let (Some(first), Some(second)) = (first, second) else {
            // Setting up or taking down the frame orders these through the stack pointer.
            return !first.or(second).is_some_and(is_private);
        };
        let meet = |ours: i64, theirs: i64| {
            let (ours, theirs) = (ours + first.offset, theirs + second.offset);
            ours < theirs + second.bytes && theirs < ours + first.bytes
        };
        match (first.base, second.base) {
            (Operand::Slot(a, ours), Operand::Slot(b, theirs)) => a == b && meet(ours.into(), theirs.into()),
            (Operand::Symbol(a, ours), Operand::Symbol(b, theirs)) if a == b => meet(ours.into(), theirs.into()),
            (Operand::Reg(a), Operand::Reg(b)) if a.place == b.place => meet(0, 0),
            (Operand::Slot(..), Operand::Symbol(..)) | (Operand::Symbol(..), Operand::Slot(..)) => false,
            _ => !is_private(first) && !is_private(second),
        }
    }
}
