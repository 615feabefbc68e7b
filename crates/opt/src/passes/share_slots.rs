//! Stack colouring: slots that are never live together share their place in the frame.
//!
//! Needs the slots' lifetimes, which say nothing of where accesses lie once stores move. Must be the last pass that asks
//! about aliases, which take two variables in one slot for one.

use crate::Context;
use crate::inspect::Inspect;
use ir::{Editor, Lifetime, Op, SlotData, Value};
use std::collections::BTreeMap;

/// How many places are tried for each slot, which bounds the time when very many are live.
const SEARCH_LIMIT: usize = 64;

/// A place in the frame, as large as its first slot.
struct Colour {
    /// What its slots have in common. The stack protector orders slots by what they hold.
    kind: (u32, SlotData),
    addresses: Vec<Value>,
    /// The last point of each lifetime, by its first.
    taken: BTreeMap<u32, u32>,
}

pub fn share_slots(editor: &mut Editor, _: &Context) {
    let with_lifetime = |address: Value| {
        let Op::Slot(slot) = editor[address].op else { return None };
        let data = editor.slots()[slot];
        Some((address, data, data.lifetime.filter(|_| !data.is_pinned)?))
    };
    let mut slots: Vec<_> = editor.slot_addresses().into_iter().filter_map(with_lifetime).collect();
    // `longjmp` may come back into a scope that was left.
    if slots.len() < 2 || editor.calls_setjmp() {
        return;
    }
    slots.sort_by_key(|&(_, data, _)| std::cmp::Reverse(data.size));
    let mut colours: Vec<Colour> = Vec::new();
    for (address, data, Lifetime { depth, first, last }) in slots {
        let kind = (depth, SlotData { size: 0, align: 0, lifetime: None, ..data });
        let is_free = |colour: &Colour| colour.taken.range(..=last).next_back().is_none_or(|(_, &end)| end < first);
        let found = colours.iter().take(SEARCH_LIMIT).position(|colour| colour.kind == kind && is_free(colour));
        let index = found.unwrap_or_else(|| {
            colours.push(Colour { kind, addresses: Vec::new(), taken: BTreeMap::new() });
            colours.len() - 1
        });
        colours[index].addresses.push(address);
        colours[index].taken.insert(first, last);
    }
    let groups = colours.into_iter().map(|colour| colour.addresses).filter(|addresses| addresses.len() > 1);
    editor.share_slots(&groups.collect::<Vec<_>>());
}
