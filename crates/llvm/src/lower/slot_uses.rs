//! What the code does with each slot, as far as debug records need to know.

use cranelift_entity::SecondaryMap;
use ir::{Code, Function, Op, Slot, Value};
use std::cell::OnceCell;

/// Found when a record first asks.
#[derive(Default)]
pub struct SlotUses(OnceCell<SecondaryMap<Slot, SlotUse>>);

#[derive(Clone, Default)]
struct SlotUse {
    /// Something other than a load or a store takes an address in it.
    escapes: bool,
    stores: u32,
    /// The last of them, if it is to the slot's start.
    store: Option<Value>,
}

impl SlotUses {
    fn of(&self, slot: Slot, function: &Function) -> &SlotUse {
        &self.0.get_or_init(|| find(&function.body.code))[slot]
    }

    /// Whether a variable at this address can be written with no `#dbg_assign` to tell, as by a callee.
    pub fn may_change_unseen(&self, function: &Function, address: Value) -> bool {
        slot_at(address, |value| function.definition(value)).is_none_or(|(slot, _)| self.of(slot, function).escapes)
    }

    /// What is loaded from a slot that only ever holds a parameter. clang keeps the address of a returned struct in
    /// one, and describes the variable through it. No other load can be repeated later with the same result.
    pub fn parameter_kept_at(&self, function: &Function, address: Value) -> Option<Value> {
        let only = self.only_store(function, address).map(|store| function.body.code[store].args[1]);
        only.filter(|&value| matches!(function.definition(value).op, Op::Param(_)))
    }

    /// The one instruction that writes the slot at this address.
    pub fn only_store(&self, function: &Function, address: Value) -> Option<Value> {
        let Op::Slot(slot) = function.definition(address).op else { return None };
        let used = self.of(slot, function);
        used.store.filter(|_| used.stores == 1 && !used.escapes)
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

fn find(code: &Code) -> SecondaryMap<Slot, SlotUse> {
    let mut uses: SecondaryMap<Slot, SlotUse> = SecondaryMap::new();
    let slot_of = |address| slot_at(address, |value| &code[value]);
    for value in code.all_insts().filter(|&value| slot_of(value).is_none()) {
        let inst = &code[value];
        for (index, (slot, offset)) in inst.args.iter().enumerate().filter_map(|(at, &arg)| Some((at, slot_of(arg)?))) {
            let used = &mut uses[slot];
            match (inst.op, index) {
                (Op::Load(_), _) => {}
                (Op::Store(_), 0) => (used.stores, used.store) = (used.stores + 1, (offset == 0).then_some(value)),
                _ => used.escapes = true,
            }
        }
    }
    uses
}
