//! Dead store elimination: deletes a write that a later one in its block overwrites.
//!
//! A crash must show every store before it, so nothing that can fault may lie between the two.

use crate::Context;
use crate::analysis::alias::{Aliases, MemoryLocation, Writes};
use ir::{Editor, Function, Op, Value};

/// How many instructions may lie between the two writes.
const REACH: usize = 32;

/// A write that is sure to come before anything sees its place.
struct Upcoming {
    inst: Value,
    place: MemoryLocation,
    /// How many instructions of its block come after it.
    position: usize,
}

pub fn dead_stores(editor: &mut Editor, context: &Context) {
    let aliases = Aliases::new(editor, context);
    let (mut upcoming, mut dead) = (Vec::<Upcoming>::new(), Vec::new());
    for block in editor.blocks() {
        upcoming.clear();
        for (position, inst) in editor.insts_backwards(block).enumerate() {
            upcoming.retain(|later| position - later.position <= REACH);
            match editor[inst].op {
                Op::Store(access) | Op::MemSet(access) if access.is_plain() => {
                    let place = aliases.place(editor, inst);
                    // A wider write could fault where this one did not.
                    let covers = |later: &&Upcoming| {
                        later.place.encloses(&place).is_some()
                            && (later.place.size == place.size || aliases.is_in_variable(editor, &later.place))
                    };
                    if let Some(later) = upcoming.iter().find(covers) {
                        dead.push((inst, later.inst));
                        continue;
                    }
                    if !aliases.is_in_variable(editor, &place) {
                        upcoming.clear();
                    }
                    upcoming.push(Upcoming { inst, place, position });
                }
                Op::Load(access) if access.is_plain() && !upcoming.is_empty() => {
                    // Types prove nothing here: the later write may give the memory a new one.
                    let read = aliases.place(editor, inst).of_any_type();
                    let is_safe = aliases.is_in_variable(editor, &read);
                    upcoming
                        .retain(|later| is_safe && !aliases.may_change(&Writes::MemoryLocation(later.place), &read));
                }
                _ if Function::can_fault(editor, inst) || editor[inst].op.has_effect() => upcoming.clear(),
                _ => {}
            }
        }
    }
    dead.into_iter().for_each(|(write, overwriter)| editor.drop_overwritten(write, overwriter));
}
