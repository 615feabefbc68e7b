//! Loop rotation: copies a loop's opening test to before the loop, so that the test comes last and each iteration takes
//! one branch. The body then starts the loop, and what it loads is certain to be loaded once the loop is entered.
//!
//! Needs nothing, and leaves jumps for `simplify_cfg`.

use crate::Context;
use crate::analysis::loop_shape::Nest;
use crate::analysis::size;
use ir::{BackEdges, Block, Editor, Op};

const MAX_TEST_SIZE: usize = 12;

pub fn rotate_loops(editor: &mut Editor, _: &Context) {
    let Some(nest) = Nest::if_any(editor) else { return };
    // Outer loops first: the copies that this makes lie outside the loops that are yet to come.
    for id in nest.loops.iter().rev() {
        let header = nest.loops.header(id);
        let is_test = |block: Block| {
            editor[editor.terminator(block)].op == Op::Branch
                && editor.successors(block).any(|next| !nest.loops.contains(id, next))
        };
        let ends_in_test = editor.predecessors(header).any(|from| nest.loops.contains(id, from) && is_test(from));
        if is_test(header) && !ends_in_test && size::of_copy(editor, &[header], MAX_TEST_SIZE).is_some() {
            let entries = nest.entries(editor, id);
            if editor.can_clone(&[header], entries[0]) {
                editor.clone_region(&[header], &entries, BackEdges::ToOriginal);
            }
        }
    }
}
