//! Loop-invariant code motion: moves what gives the same value in every iteration to before its loop.
//!
//! Needs `rotate_loops`, after which the loads that start a loop's body are certain to run.

use crate::Context;
use crate::analysis::alias::{Aliases, Writes};
use crate::analysis::loop_shape::{Nest, SimpleLoop};
use crate::inspect::Inspect;
use ir::{Attributes, Block, Conversion, Editor, Function, Linkage, Op, Symbol, Value};

/// A load is compared with every write in its loop, so it stays in one that has more than this.
const MAX_WRITES: usize = 64;
/// What can fault is hoisted past no more instructions than this, since the edit looks at each.
const REACH: usize = 256;

/// The C library's functions behind `errno` and `<ctype.h>`, which only give the address of a thread's variable.
const THREAD_ACCESSORS: [&str; 4] = ["__errno_location", "__ctype_b_loc", "__ctype_tolower_loc", "__ctype_toupper_loc"];

struct Hoister<'a> {
    context: &'a Context<'a>,
    aliases: &'a Aliases<'a>,
    shape: &'a SimpleLoop<'a>,
    writes: Vec<Writes>,
}

pub fn hoist(editor: &mut Editor, context: &Context) {
    let Some(nest) = Nest::with_preheaders(editor) else { return };
    let frequencies = editor.frequencies();
    let aliases = Aliases::new(editor, context);
    for shape in &nest.shapes(editor) {
        let insts = shape.blocks.iter().flat_map(|&block| editor.insts(block));
        let writes = insts.map(|inst| aliases.writes(editor, inst)).filter(|writes| !matches!(writes, Writes::Nothing));
        let hoister = Hoister { context, aliases: &aliases, shape, writes: writes.take(MAX_WRITES + 1).collect() };
        let outside = frequencies.edge(shape.entry);
        for &block in shape.blocks.iter().filter(|&&block| frequencies.block(block) > 1.5 * outside) {
            hoister.hoist_from(editor, block);
        }
    }
}

impl Hoister<'_> {
    fn hoist_from(&self, editor: &mut Editor, block: Block) {
        // Whatever enters the loop gets this far.
        let mut is_certain = block == self.shape.header;
        for (index, inst) in editor.insts(block).collect::<Vec<_>>().into_iter().enumerate() {
            is_certain &= index < REACH;
            let is_invariant = |&arg: &Value| self.is_invariant(editor, arg);
            if editor[inst].args.iter().all(is_invariant)
                && !is_free(editor, inst)
                && self.can_move(editor, inst, is_certain)
            {
                self.hoist(editor, inst, is_certain);
            } else {
                is_certain &= !editor.is_barrier(inst);
            }
        }
    }

    /// What costs nothing stays in the loop until something that uses it leaves.
    fn is_invariant(&self, editor: &Editor, value: Value) -> bool {
        let is_outside = |&value: &Value| self.shape.is_invariant(editor, value);
        is_outside(&value) || (is_free(editor, value) && editor[value].args.iter().all(is_outside))
    }

    fn hoist(&self, editor: &mut Editor, inst: Value, is_certain: bool) {
        let next = self.shape.preheader_end(editor);
        for value in editor[inst].args.clone().into_iter().chain([inst]) {
            if !self.shape.is_invariant(editor, value) {
                if is_certain { editor.hoist(value, next) } else { editor.speculate(value, next) }
            }
        }
    }

    fn can_move(&self, editor: &Editor, inst: Value, is_certain: bool) -> bool {
        match editor[inst].op {
            Op::Load(access) if access.is_plain() && self.writes.len() <= MAX_WRITES => {
                let place = self.aliases.place(editor, inst);
                !self.writes.iter().any(|writes| self.aliases.may_change(writes, &place))
                    && (is_certain || self.aliases.is_readable(editor, &place, self.shape.preheader_end(editor)))
            }
            Op::Call => {
                let is_constant = self.context.program.attributes(editor, inst).contains(Attributes::NO_READS);
                let is_safe = is_certain || editor.callee(inst).is_some_and(|callee| self.cannot_fault(callee));
                is_constant && is_safe && editor.ty(inst) != ir::Type::Void && self.context.is_removable(editor, inst)
            }
            op => op.is_pure() && (is_certain || !Function::can_fault(editor, inst)),
        }
    }

    /// `const` does not promise this: the function may divide by zero, or be weak and absent.
    fn cannot_fault(&self, callee: Symbol) -> bool {
        let data = &self.context.unit.symbols[callee];
        data.linkage == Linkage::External && THREAD_ACCESSORS.contains(&data.name.as_str())
    }
}

/// Its users can take it in, so hoisting it would only fill a register.
fn is_free(editor: &Editor, value: Value) -> bool {
    match editor[value].op {
        Op::Offset => editor.unsigned(editor[value].args[1]).is_some(),
        Op::Compare(_) | Op::Convert(Conversion::Truncate) => !editor.ty(value).is_vector(),
        _ => false,
    }
}
