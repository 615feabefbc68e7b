//! Tail call marking: marks a call that its function returns straight after, so that the callee can take over the
//! frame.
//!
//! Must follow every pass that may put code after a call. Selection decides whether the ABI allows the jump.

use crate::Context;
use crate::inspect::Inspect;
use ir::{Attributes, BackEdges, Block, Editor, Flags, Op, Passing, Value};

pub fn tail_calls(editor: &mut Editor, context: &Context) {
    // gdb's `next` follows the jump, and stops in a callee that has no lines.
    let is_forbidden = context.is_debug_build || editor.signature().attributes.contains(Attributes::NO_TAIL_CALLS);
    if is_forbidden || may_share_frame(editor) {
        return;
    }
    let exits: Vec<Block> =
        editor.blocks().filter(|&block| editor[editor.terminator(block)].op == Op::Return).collect();
    for exit in exits {
        let returned = editor[editor.terminator(exit)].args.clone();
        if let Some(call) = final_call(editor, exit, &returned) {
            editor.set_flags(call, editor[call].flags | Flags::TAIL);
        }
        if editor.first_after_phis(exit) != editor.terminator(exit) || editor.label(exit).is_some() {
            continue;
        }
        // A call before a jump to a bare return gets a return of its own.
        for edge in editor.incoming(exit).to_vec() {
            let along = |&value: &Value| if editor.is_phi_of(value, exit) { editor.input(value, edge) } else { value };
            let (from, returned) =
                (editor.source(edge), editor[editor.terminator(exit)].args.iter().map(along).collect::<Vec<_>>());
            if editor[editor.terminator(from)].op == Op::Jump
                && let Some(call) = final_call(editor, from, &returned)
            {
                editor.clone_region(&[exit], &[edge], BackEdges::ToOriginal);
                editor.merge_successor(from);
                editor.set_flags(call, editor[call].flags | Flags::TAIL);
            }
        }
    }
    editor.remove_unreachable();
}

/// A callee may be given, or may find, an address in this frame.
fn may_share_frame(editor: &Editor) -> bool {
    let exposes = |inst| matches!(editor[inst].op, Op::Alloca(_) | Op::VaStart | Op::FrameAddress(_));
    !editor.slot_addresses().is_empty()
        || editor.signature().params.iter().any(|param| matches!(param.passing, Passing::ByValue { .. }))
        || editor.all_insts().any(exposes)
        || editor.calls_setjmp()
}

/// The call just before a block's terminator, if it gives whatever is returned.
fn final_call(editor: &Editor, block: Block, returned: &[Value]) -> Option<Value> {
    let call = editor.previous(editor.terminator(block)).filter(|&inst| editor[inst].op == Op::Call)?;
    let is_allowed = !editor[call].signature()?.attributes.contains(Attributes::NOT_TAIL_CALLED);
    (is_allowed && (returned.is_empty() || returned == [call])).then_some(call)
}
