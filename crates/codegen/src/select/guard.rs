//! Decides whether a function gets the stack protector's guard.
//!
//! `-fstack-protector` looks for dynamic allocations and for buffers of characters. `-fstack-protector-strong` also
//! looks for any array, and for any variable that may be reached other than by a constant offset within it.

use super::Selector;
use super::survey::Node;
use ir::{Attributes, Binary, Op, SlotData};
use mir::{Slot, Value};

impl Selector<'_> {
    pub(super) fn plan_guard(&mut self) {
        let attributes = self.function.signature.attributes;
        let is_strong = attributes.contains(Attributes::PROTECT_STRONG);
        let is_at_risk = |(value, node): (Value, &Node)| match node.op {
            Op::Alloca(_) => true,
            _ if node.uses == 0 => false,
            Op::Slot(slot) if self.is_local(slot) => {
                let SlotData { has_array, has_no_buffer, .. } = self.function.slots[slot];
                if is_strong { has_array || node.is_data } else { has_array && !has_no_buffer }
            }
            _ => is_strong && self.may_leave_slot(value),
        };
        if attributes.contains(Attributes::PROTECT_ALWAYS)
            || (attributes.intersects(Attributes::STACK_PROTECTOR) && self.survey.nodes.iter().any(is_at_risk))
        {
            let bytes = self.context.unit.arch.pointer().bytes();
            self.guard =
                Some(self.function.slots.push(SlotData { is_guard: true, ..SlotData::new(bytes.into(), bytes) }));
        }
    }

    /// An argument in the caller's frame lies above the guard.
    fn is_local(&self, slot: Slot) -> bool {
        self.function.frame.addresses[slot].is_none()
    }

    /// The value is a slot's address plus an offset that is not known to lie within the slot.
    fn may_leave_slot(&self, mut value: Value) -> bool {
        /// Passes join constant offsets, so only unoptimised code has longer chains.
        const DEPTH: usize = 16;
        let mut offset = Some(0i64);
        for _ in 0..DEPTH {
            let Node { op, args: [base, index, _], .. } = self.survey.nodes[value];
            match op {
                Op::Offset | Op::Binary(Binary::Add) => {
                    (value, offset) =
                        (base, offset.zip(self.constant(index)).map(|(sum, step)| sum.wrapping_add(step)));
                }
                Op::Slot(slot) => {
                    let size = self.function.slots[slot].size;
                    return self.is_local(slot) && offset.is_none_or(|offset| offset as u64 >= size);
                }
                _ => break,
            }
        }
        false
    }
}
