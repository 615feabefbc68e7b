//! Induction variable widening: counts in the width of an address when an `int` counter is used as an index, so that it
//! is not extended in every iteration. C's promise that signed sums do not overflow is what makes the two agree.
//!
//! Needs the counter's step to carry `no_signed_wrap`.

use crate::Context;
use crate::analysis::loop_shape::{Induction, Nest, SimpleLoop};
use crate::build::Builder;
use crate::inspect::Inspect;
use ir::Conversion::{SignExtend, Truncate};
use ir::{Binary, Editor, Flags, Inst, Op, Type, Value};

const NSW: Flags = Flags::NO_SIGNED_WRAP;
/// How many operations may lie between a counter and its extension.
const DEPTH: u32 = 3;

pub fn widen_counters(editor: &mut Editor, context: &Context) {
    let wide = context.pointer();

    let Some(nest) = Nest::with_preheaders(editor) else {
        return;
    };
    for shape in &nest.shapes(editor) {
        for phi in editor.phis(shape.header).collect::<Vec<_>>() {
            let widener = Widener { shape, wide };
            if let Some(counter) = shape.induction(editor, phi)
                && editor.ty(phi).bits() < wide.bits()
                && editor[counter.next].flags.contains(NSW)
                && widener.is_extended(editor, phi, DEPTH)
            {
                widener.widen(editor, &counter);
            }
        }
    }
}

struct Widener<'a> {
    shape: &'a SimpleLoop<'a>,
    wide: Type,
}

impl Widener<'_> {
    /// The user does the same to wider arguments, and its other argument is extended outside the loop.
    fn commutes(&self, editor: &Editor, user: Value, value: Value) -> bool {
        let inst = &editor[user];
        let is_exact = matches!(inst.op, Op::Binary(Binary::Add | Binary::Sub | Binary::Mul | Binary::Shl))
            && inst.flags.contains(NSW);
        (is_exact || matches!(inst.op, Op::Compare(_)))
            && self.shape.contains(editor.home(user))
            && inst.args.iter().all(|&arg| arg == value || self.shape.is_invariant(editor, arg))
    }

    fn is_extension(&self, editor: &Editor, user: Value) -> bool {
        editor[user].op == Op::Convert(SignExtend) && editor.ty(user) == self.wide
    }

    fn is_extended(&self, editor: &Editor, value: Value, depth: u32) -> bool {
        editor.users(value).into_iter().any(|user| {
            (self.is_extension(editor, user) && self.shape.contains(editor.home(user)))
                || (depth > 0
                    && editor.ty(user) != Type::I1
                    && self.commutes(editor, user, value)
                    && self.is_extended(editor, user, depth - 1))
        })
    }

    fn extend(&self, editor: &mut Editor, invariant: Value) -> Value {
        let preheader_end = self.shape.preheader_end(editor);
        Builder::before(editor, preheader_end).convert(SignExtend, invariant, self.wide)
    }

    fn widen(&self, editor: &mut Editor, &Induction { phi, start, step, next }: &Induction) {
        let (start, step) = (self.extend(editor, start), self.extend(editor, step));
        let wide_phi = editor.insert_phi(self.shape.header, self.wide, &[start, start]);
        let wide_next = Builder::before(editor, next).flagged(Binary::Add, NSW, wide_phi, step);
        editor.replace_use(wide_phi, 1 - editor.input_index(self.shape.entry), wide_next);
        self.replace(editor, next, wide_next, DEPTH);
        self.replace(editor, phi, wide_phi, DEPTH);
    }

    /// Has the users of `narrow` use `wide`, its extension, or failing that the low part of `wide`.
    fn replace(&self, editor: &mut Editor, narrow: Value, wide: Value, depth: u32) {
        for user in editor.users(narrow) {
            let is_test = editor.ty(user) == Type::I1;
            if self.is_extension(editor, user) {
                editor.replace_with_equal(user, wide);
            } else if self.commutes(editor, user, narrow)
                && (is_test || (depth > 0 && self.is_extended(editor, user, depth - 1)))
            {
                let Inst { op, flags, args, .. } = editor[user].clone();
                let args = [args[0], args[1]].map(|arg| if arg == narrow { wide } else { self.extend(editor, arg) });
                if is_test {
                    editor.rewrite(user, Inst::new(op, Type::I1, &args));
                } else {
                    let result = editor.insert_before(user, Inst::new(op, self.wide, &args).with_flags(flags & NSW));
                    self.replace(editor, user, result, depth - 1);
                }
            }
        }
        let low = editor.insert_before(narrow, Inst::new(Op::Convert(Truncate), editor.ty(narrow), &[wide]));
        editor.replace_with_equal(narrow, low);
    }
}
