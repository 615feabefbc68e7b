//! Dead code elimination (DCE): deletes what no effect depends on, cycles of phis included.
//!
//! Needs nothing, and leaves the control flow as it is.

use crate::Context;
use cranelift_entity::EntitySet;
use ir::{Editor, Value};

pub fn dead_code(editor: &mut Editor, context: &Context) {
    let (mut dead, mut pending): (Vec<Value>, Vec<Value>) =
        editor.all_insts().partition(|&inst| context.is_removable(editor, inst));
    let mut live = EntitySet::with_capacity(editor.inst_limit());
    while let Some(inst) = pending.pop() {
        pending.extend(editor[inst].args.iter().filter(|&&arg| live.insert(arg)));
    }
    dead.retain(|&inst| !live.contains(inst));
    editor.erase_all(&dead);
}
