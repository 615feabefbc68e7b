//! Moves the fenced slots into one block with their redzones, and keeps its shadow true.
//!
//! The block comes from the library's *fake stack* if that is on, and stays poisoned for a while after the return.
//! Otherwise it is a slot. The place of a slot that was released after planning is one more redzone.

use super::layout::{HEADER, with_redzone};
use super::shadow::{self, GRANULE, Run};
use super::{required, routine};
use crate::cursor::{Cursor, WORD, exits};
use body::Likelihood;
use cranelift_entity::EntitySet;
use ir::{Access, Attributes, Build, Condition, Editable, Editor, Op, Slot, SlotData, Symbol, Type, Unit, Value};

/// The fake stack has frames of 64 bytes, 128 bytes and so on.
pub const SIZE_CLASSES: u32 = 11;
const SMALLEST_CLASS: u64 = 64;
/// A frame of a larger class is given back by a call.
const LARGEST_INLINE_CLASS: u32 = 4;
/// The first word of a frame, by which the library knows it.
const LIVE: u64 = 0x41b5_8ab3;
const RETIRED: u64 = 0x45e0_360e;

#[derive(Clone, Copy)]
struct Member {
    slot: Slot,
    offset: u64,
    size: u64,
}

struct Frame<'a> {
    unit: &'a Unit,
    size: u64,
    base: Value,
    /// The size class, and whether the library gave a frame.
    fake: Option<(u32, Value)>,
}

pub fn build_frame(editor: &mut Editor, unit: &Unit) {
    let fenced = || editor.slots().iter().filter_map(|(slot, data)| Some((slot, data, data.fence?)));
    let Some((.., fence)) = fenced().next() else { return };
    let mut members: Vec<Member> =
        fenced().map(|(slot, data, fence)| Member { slot, offset: fence.offset, size: data.size }).collect();
    members.sort_unstable_by_key(|member| member.offset);
    let align = fenced().map(|(_, data, _)| data.align).fold(16, u32::max);
    let markers: Vec<(Value, Slot)> =
        editor.all_insts().filter_map(|it| Some((it, marked_slot(editor, it)?))).collect();
    let mut scoped = EntitySet::new();
    scoped.extend(markers.iter().map(|marker| marker.1));

    let holder = editor.add_slot(SlotData::new(8, 8));
    let frame = Cursor::at_entry(editor, |cursor| {
        let frame = Frame::allocate(cursor, unit, &members, align);
        frame.enter(cursor, holder, fence.description, &entry_shadow(&members, &scoped, frame.size));
        frame
    });
    for (marker, slot) in markers {
        let SlotData { size, fence, .. } = editor.slots()[slot];
        let runs = match editor[marker].op {
            Op::LifetimeStart => &shadow::of_valid(size)[..],
            _ => &[(shadow::OUT_OF_SCOPE, size.div_ceil(GRANULE))],
        };
        fence.inspect(|fence| frame.poison(&mut Cursor::before(editor, marker), fence.offset, runs));
        editor.erase_replaced(marker);
    }
    for exit in exits(editor) {
        frame.leave(&mut Cursor::before(editor, exit));
    }
    editor.relocate_slots(frame.base, holder, members.iter().map(|member| (member.slot, member.offset)));
}

/// The slot whose lifetime this instruction starts or ends.
pub fn marked_slot(code: &ir::Code, inst: Value) -> Option<Slot> {
    match matches!(code[inst].op, Op::LifetimeStart | Op::LifetimeEnd).then(|| code[code[inst].args[0]].op)? {
        Op::Slot(slot) => Some(slot),
        _ => None,
    }
}

/// A slot with lifetime markers is poisoned until its first.
fn entry_shadow(members: &[Member], scoped: &EntitySet<Slot>, size: u64) -> Vec<Run> {
    let (mut runs, mut end) = (Vec::new(), 0);
    for &Member { slot, offset, size } in members {
        runs.push((if end == 0 { shadow::LEFT_REDZONE } else { shadow::MIDDLE_REDZONE }, offset / GRANULE - end));
        match scoped.contains(slot) {
            true => runs.push((shadow::OUT_OF_SCOPE, size.div_ceil(GRANULE))),
            false => runs.extend(shadow::of_valid(size)),
        }
        end = (offset + size).div_ceil(GRANULE);
    }
    runs.push((shadow::RIGHT_REDZONE, size / GRANULE - end));
    runs
}

impl<'a> Frame<'a> {
    fn allocate(cursor: &mut Cursor, unit: &'a Unit, members: &[Member], align: u32) -> Self {
        let end = members.last().map_or(0, |last| last.offset + with_redzone(last.size));
        let size = end.next_multiple_of(HEADER);
        let real = SlotData { has_array: true, editable: Editable::InMemory, ..SlotData::new(size, align) };
        let real = cursor.editor.add_slot(real);
        let real = cursor.leaf(Op::Slot(real), WORD);

        // A `longjmp` has the library take back the frames that it may have passed, and it could misjudge this one.
        let returns_twice =
            |inst| cursor.editor[inst].signature().is_some_and(|it| it.attributes.contains(Attributes::RETURNS_TWICE));
        let may_be_fake = u64::from(align) <= SMALLEST_CLASS && !cursor.editor.all_insts().any(returns_twice);
        let class = (size.next_power_of_two() / SMALLEST_CLASS).max(1).ilog2();
        let malloc = ["", "always_"].iter().find_map(|mode| routine(unit, &format!("stack_malloc_{mode}{class}")));
        let Some(malloc) = malloc.filter(|_| may_be_fake) else { return Frame { unit, size, base: real, fake: None } };
        let bytes = cursor.word(size);
        let fake = cursor.call_with(malloc, &[bytes], WORD, Attributes::empty());
        let is_fake = cursor.compare_with(Condition::Ne, fake, 0);
        Frame { unit, size, base: cursor.select(is_fake, fake, real), fake: Some((class, fake)) }
    }

    /// `holder` keeps the frame's address for the debugger.
    fn enter(&self, cursor: &mut Cursor, holder: Slot, description: Symbol, runs: &[Run]) {
        let holder = cursor.leaf(Op::Slot(holder), WORD);
        cursor.emit(Op::Store(Access { is_volatile: true, ..Access::aligned(8) }), Type::Void, &[holder, self.base]);
        let header = [cursor.word(LIVE), cursor.address(description, 0), cursor.address(cursor.editor.symbol(), 0)];
        for (index, field) in (0..).zip(header) {
            let address = cursor.offset(self.base, 8 * index);
            cursor.store(address, field);
        }
        self.poison(cursor, 0, runs);
    }

    fn poison(&self, cursor: &mut Cursor, offset: u64, runs: &[Run]) {
        let base = shadow::address(cursor, self.unit, self.base);
        shadow::write(cursor, self.unit, base, offset / GRANULE, runs);
    }

    fn leave(&self, cursor: &mut Cursor) {
        let retired = cursor.word(RETIRED);
        cursor.store(self.base, retired);
        self.poison(cursor, 0, &[(0, self.size / GRANULE)]);
        let Some((class, fake)) = self.fake else { return };
        let is_fake = cursor.compare_with(Condition::Ne, fake, 0);
        let cursor = &mut cursor.when(is_fake, Likelihood::Even);
        if class > LARGEST_INLINE_CLASS {
            let size = cursor.word(self.size);
            return cursor.call(required(self.unit, &format!("stack_free_{class}")), &[self.base, size]);
        }
        // To clang's builds such a function is a block of its caller.
        let is_block = cursor.editor.signature().attributes.contains(Attributes::ALWAYS_INLINE);
        self.poison(
            cursor,
            0,
            &[(if is_block { shadow::OUT_OF_SCOPE } else { shadow::AFTER_RETURN }, self.size / GRANULE)],
        );
        // The last word of a fake frame points to the byte that says it is in use.
        let last = cursor.offset(self.base, (SMALLEST_CLASS << class) - 8);
        let (flag, free) = (cursor.load(WORD, last), cursor.constant(Type::I8, 0));
        cursor.store(flag, free);
    }
}
