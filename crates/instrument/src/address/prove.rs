//! Removes the checks that cannot fail.

use super::frame::marked_slot;
use cranelift_entity::{EntitySet, SecondaryMap};
use ir::{Attributes, Block, Checked, Code, Editable, Editor, Flags, Inst, Op, Slot, Type, Value};
use rustc_hash::FxHashSet;

/// How many instructions and blocks are searched for the start of one slot's lifetime.
const STEPS: usize = 4000;
/// How many checked places are remembered.
const MOST_KNOWN: usize = 16;

/// A base address, an offset and a size.
type Place = (Value, u64, u64);

/// Inlining may show that a slot is only accessed within its bounds and its lifetime. It then needs no redzones or
/// checks, and can be promoted. Tells whether there was such a slot.
pub fn release_slots(editor: &mut Editor) -> bool {
    let (mut checks, mut markers) = (SecondaryMap::<Slot, Vec<Value>>::new(), SecondaryMap::<Slot, Vec<Value>>::new());
    for inst in editor.all_insts() {
        marked_slot(editor, inst).inspect(|&slot| markers[slot].push(inst));
        if let Op::Check(..) = editor[inst].op {
            editor[inst].args.iter().filter_map(|&arg| slot_at(editor, arg)).for_each(|slot| checks[slot].push(inst));
        }
    }
    let is_held = |slot: Slot| editor.slots()[slot].fence.is_some() || !checks[slot].is_empty();
    let mut slots: Vec<Slot> = editor.slots().keys().filter(|&slot| is_held(slot)).collect();
    if slots.is_empty() {
        return false;
    }
    let exposed = ir::exposed_slots(editor, editor.slots());
    slots.retain(|&slot| !exposed.contains(slot) && is_live_at(editor, &checks[slot], &markers[slot]));
    let mut has_released = false;
    for slot in slots {
        has_released |= editor.slots()[slot].editable != Editable::InMemory;
        editor.set_fence(slot, None);
        markers[slot].iter().for_each(|&marker| editor.erase_replaced(marker));
        checks[slot].iter().for_each(|&check| drop_side(editor, check, slot));
    }
    has_released
}

fn slot_at(code: &Code, address: Value) -> Option<Slot> {
    if let Op::Slot(slot) = code[ir::constant_offset(code, address).0].op { Some(slot) } else { None }
}

/// Whether every way back from the checks meets a start of the slot's lifetime before an end.
fn is_live_at(code: &Code, checks: &[Value], markers: &[Value]) -> bool {
    let marked: FxHashSet<Block> = markers.iter().filter_map(|&marker| code.block_of(marker)).collect();
    let markers: FxHashSet<Value> = markers.iter().copied().collect();
    let (mut pending, mut seen) = (if markers.is_empty() { Vec::new() } else { checks.to_vec() }, FxHashSet::default());
    for _ in 0..STEPS {
        let Some(inst) = pending.pop() else { return true };
        let block = code.block_of(inst).expect("it is in a block");
        match (code[inst].op, code.previous(inst)) {
            (Op::LifetimeStart, _) if markers.contains(&inst) => {}
            (Op::LifetimeEnd, _) if markers.contains(&inst) => return false,
            (_, Some(previous)) if marked.contains(&block) => pending.push(previous),
            _ if block == code.entry() => return false,
            _ => pending.extend(code.predecessors(block).filter(|&it| seen.insert(it)).map(|it| code.terminator(it))),
        }
    }
    false
}

/// Takes a slot out of a check. A copy has another side, which is still checked.
fn drop_side(editor: &mut Editor, check: Value, slot: Slot) {
    if editor.block_of(check).is_none() {
        return;
    }
    let Inst { op, args, .. } = editor[check].clone();
    if !matches!(op, Op::Check(Checked::Copy, _)) {
        return editor.erase_replaced(check);
    }
    // A slot that stays in memory gains nothing, and the report of a copy says more.
    let (kind, other) = match [args[0], args[2]].map(|address| slot_at(editor, address) == Some(slot)) {
        _ if editor.slots()[slot].editable == Editable::InMemory => return,
        [true, true] => return,
        [true, _] => (Checked::Load, args[2]),
        _ => (Checked::Store, args[0]),
    };
    editor.rewrite(check, Inst::new(Op::Check(kind, 0), Type::Void, &[other, args[1]]));
}

/// Removes the check of a place that every way to it has checked, with nothing in between that may poison memory.
pub fn prove_checks(editor: &mut Editor) {
    let (mut at_end, mut proven) = (SecondaryMap::<Block, Vec<Place>>::new(), Vec::new());
    let mut done = EntitySet::new();
    for block in editor.reverse_postorder() {
        let mut known = editor.predecessors(block).next().map(|first| at_end[first].clone()).unwrap_or_default();
        known
            .retain(|place| editor.predecessors(block).all(|from| done.contains(from) && at_end[from].contains(place)));
        for inst in editor.insts(block) {
            let Inst { op, args, .. } = &editor[inst];
            if let (Op::Check(Checked::Load | Checked::Store, _), Some(size)) = (op, ir::bytes_touched(editor, inst, 0))
            {
                let (base, offset) = ir::constant_offset(editor, args[0]);
                let covers = |it: &Place| it.0 == base && offset.wrapping_sub(it.1).saturating_add(size) <= it.2;
                if known.iter().any(covers) {
                    proven.push(inst);
                } else if known.len() < MOST_KNOWN {
                    known.push((base, offset, size));
                }
            } else if may_poison(&editor[inst]) {
                known.clear();
            }
        }
        at_end[block] = known;
        done.insert(block);
    }
    proven.into_iter().for_each(|check| editor.erase_replaced(check));
}

/// A store of the instrumentation's own may be to the shadow, and after an atomic another thread may have freed memory.
fn may_poison(inst: &Inst) -> bool {
    match inst.op {
        Op::Call => !inst.signature().is_some_and(|it| it.attributes.contains(Attributes::NO_WRITES)),
        Op::Load(access) => !access.is_plain(),
        Op::Store(access) => !access.is_plain() || inst.flags.contains(Flags::NO_SANITIZE),
        Op::Check(..) | Op::Keep(..) | Op::Write(_) | Op::MemCopy(_) | Op::MemSet(_) | Op::Anchor => false,
        op => op.has_effect() && !op.is_terminator(),
    }
}
