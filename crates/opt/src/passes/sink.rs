//! Code sinking: moves an instruction down to where it is used, if some paths do not go there.

use crate::analysis::loop_shape::Nest;
use crate::inspect::Inspect;
use crate::{Context, Level};
use body::Frequencies;
use ir::{Block, Editor, Function, Op, Value};

/// How far into a block the first use is looked for.
const REACH: usize = 32;
/// A load is sunk past no more instructions than this, since the edit looks at each.
const LOAD_REACH: usize = 256;
const MAX_USES: u32 = 8;

pub fn sink(editor: &mut Editor, context: &Context) {
    editor.remove_unreachable();
    let nest = Nest::new(editor);
    let frequencies = editor.frequencies();
    // Users go first, so that what they use can follow them.
    for &block in nest.dominators.reverse_postorder().iter().rev() {
        let (mut cursor, mut is_last_access) =
            (editor.previous(editor.terminator(block)), context.level != Level::Debug);
        let mut passed = 0;
        while let Some(inst) = cursor {
            cursor = editor.previous(inst);
            let op = editor[inst].op;
            passed += 1;
            is_last_access &= !op.has_effect() && passed <= LOAD_REACH;
            let is_load = matches!(op, Op::Load(_)) && is_last_access;
            if !is_load && (!op.is_pure() || Function::can_fault(editor, inst)) {
                continue;
            }
            let Some(mut target) = block_of_uses(editor, &nest, inst) else { continue };
            let is_in_other_loop =
                |target| nest.loops.innermost(target).is_some_and(|inner| !nest.loops.contains(inner, block));
            // A load may not pass another block, which could write.
            while target != block && (is_in_other_loop(target) || (is_load && !editor.predecessors(target).eq([block])))
            {
                target = nest.dominators.parent(target).unwrap_or(block);
            }
            if frequencies.block(target) < 0.9 * frequencies.block(block)
                && !lengthens_lives(editor, inst, &frequencies, target)
            {
                let is_limit =
                    |&next: &Value| editor[next].args.contains(&inst) || (is_load && editor[next].op.has_effect());
                let places = editor
                    .insts(target)
                    .filter(|&next| !matches!(editor[next].op, Op::Phi | Op::Result(_)))
                    .take(REACH);
                let next = places.reduce(|place, next| if is_limit(&place) { place } else { next });
                editor.sink(inst, next.expect("a block ends in a terminator"));
            }
        }
    }
}

/// Two values would have to live on in the place of one, for the sake of a modest saving.
fn lengthens_lives(editor: &Editor, inst: Value, frequencies: &Frequencies, target: Block) -> bool {
    let dying = editor[inst].args.iter().filter(|&&arg| editor.block_of(arg).is_some() && editor.use_count(arg) == 1);
    dying.count() > 1
        && !editor.predecessors(target).eq([editor.home(inst)])
        && frequencies.block(target) > 0.1 * frequencies.block(editor.home(inst))
}

/// The nearest block that dominates every use, if it is not the instruction's own.
fn block_of_uses(editor: &Editor, nest: &Nest, inst: Value) -> Option<Block> {
    let (home, mut common) = (editor.home(inst), None);
    (editor.use_count(inst) <= MAX_USES).then_some(())?;
    for (user, index) in editor.uses(inst) {
        let (block, is_phi) = (editor.home(user), editor[user].op == Op::Phi);
        let block = if is_phi { editor.source(editor.incoming(block)[index as usize]) } else { block };
        common = Some(common.map_or(block, |common| nest.dominators.common(common, block)));
        if common == Some(home) {
            return None;
        }
    }
    common
}
