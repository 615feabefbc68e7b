//! What the code does with each slot, as far as debug records need to know.

use cranelift_entity::SecondaryMap;
use ir::{Code, Op, Slot, Value};

#[derive(Clone, Default)]
pub struct SlotUse {
    /// Something other than a load or a store takes an address in it.
    pub escapes: bool,
    stores: u32,
    stored: Option<Value>,
}

impl SlotUse {
    /// The one value that the slot ever holds.
    pub fn only_value(&self) -> Option<Value> {
        self.stored.filter(|_| self.stores == 1 && !self.escapes)
    }
}

/// The slot that an address is in, and how far in, if both are plain to see.
pub fn slot_at<'a>(address: Value, definition: impl Fn(Value) -> &'a ir::Inst) -> Option<(Slot, u32)> {
    let inst = definition(address);
    match (inst.op, &inst.args[..]) {
        (Op::Slot(slot), _) => Some((slot, 0)),
        (Op::Offset, &[base, offset]) => match definition(base).op {
            Op::Slot(slot) => Some((slot, definition(offset).as_constant()?.try_into().ok()?)),
            _ => None,
        },
        _ => None,
    }
}

pub fn find(code: &Code) -> SecondaryMap<Slot, SlotUse> {
    let mut uses: SecondaryMap<Slot, SlotUse> = SecondaryMap::new();
    let slot_of = |address| slot_at(address, |value| &code[value]);
    for value in code.all_insts().filter(|&value| slot_of(value).is_none()) {
        let inst = &code[value];
        for (index, (slot, offset)) in inst.args.iter().enumerate().filter_map(|(at, &arg)| Some((at, slot_of(arg)?))) {
            let used = &mut uses[slot];
            match (inst.op, index) {
                (Op::Load(_), _) => {}
                (Op::Store(_), 0) => {
                    (used.stores, used.stored) = (used.stores + 1, (offset == 0).then_some(inst.args[1]))
                }
                _ => used.escapes = true,
            }
        }
    }
    uses
}
