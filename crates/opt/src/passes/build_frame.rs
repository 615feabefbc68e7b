//! Puts AddressSanitizer's redzones between the slots that are still exposed.
//!
//! Must run before the function is inlined, so that a report names the frame that the source has.

use crate::Context;
use ir::Editor;

pub fn build_frame(editor: &mut Editor, context: &Context) {
    instrument::address::build_frame(editor, context.unit);
}
