//! Gives each exposed slot a place between redzones, and describes the places for the run-time library's reports.

use crate::symbols::Symbols;
use cranelift_entity::SecondaryMap;
use ir::source::Variable;
use ir::{Editor, Fence, Slot};
use std::fmt::Write;

/// The first redzone holds the frame's header. The whole frame is a multiple of it.
pub const HEADER: u64 = 32;
const LEAST_ALIGNMENT: u64 = 16;

pub fn plan(editor: &mut Editor, symbols: &mut Symbols, variables: &SecondaryMap<Slot, Option<Variable>>) {
    let exposed = ir::exposed_slots(editor, editor.slots());
    let mut slots: Vec<Slot> = exposed.iter().filter(|&slot| editor.slots()[slot].size > 0).collect();
    if slots.is_empty() {
        return;
    }
    let alignment = |slot: Slot| u64::from(editor.slots()[slot].align).max(LEAST_ALIGNMENT);
    slots.sort_by_key(|&slot| std::cmp::Reverse(alignment(slot)));
    let (mut text, mut end, mut offsets) = (slots.len().to_string(), HEADER, Vec::new());
    for &slot in &slots {
        let (offset, size) = (end.next_multiple_of(alignment(slot)), editor.slots()[slot].size);
        let name = match variables[slot].map(|variable| &symbols.unit.source.variables[variable].declaration) {
            Some(declared) if !declared.name.is_empty() => format!("{}:{}", declared.name, declared.line),
            _ => "temporary".to_owned(),
        };
        _ = write!(text, " {offset} {size} {} {name}", name.len());
        offsets.push(offset);
        end = offset + with_redzone(size);
    }
    let description = symbols.string(text.as_bytes());
    for (slot, offset) in slots.into_iter().zip(offsets) {
        editor.set_fence(slot, Some(Fence { description, offset }));
    }
}

/// A larger variable is overrun by more. The sizes are clang's, so that the same overruns are caught.
pub fn with_redzone(size: u64) -> u64 {
    match size {
        ..=4 => 16,
        5..=16 => 32,
        17..=128 => size + 32,
        129..=512 => size + 64,
        513..=4096 => size + 128,
        _ => size + 256,
    }
}
