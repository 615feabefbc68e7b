//! Removes AddressSanitizer's checks that cannot fail, and promotes the slots that then need no redzones.
//!
//! Needs inlining and promotion, which show what a slot's address is used for.

use super::promote::promote;
use crate::Context;
use instrument::address;
use ir::Editor;

/// Promoting a pointer to a slot can show that this slot is safe too. This many levels are followed.
const ROUNDS: usize = 3;

pub fn prove_checks(editor: &mut Editor, context: &Context) {
    if context.unit.routines.is_empty() {
        return;
    }
    for _ in 0..ROUNDS {
        if !address::release_slots(editor) {
            break;
        }
        promote(editor, context);
    }
    address::prove_checks(editor);
}
