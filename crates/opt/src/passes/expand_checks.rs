//! Turns AddressSanitizer's checks into tests of the shadow.
//!
//! Follows the passes that look at the control flow, which it makes several times as large.

use crate::Context;
use ir::Editor;

pub fn expand_checks(editor: &mut Editor, context: &Context) {
    if !context.unit.routines.is_empty() {
        instrument::address::expand_checks(editor, context.unit);
    }
}
