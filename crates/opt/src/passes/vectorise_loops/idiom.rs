//! Loop idiom recognition: a loop that only fills or copies an array becomes `memset` or `memmove`.

use super::ending::Ending;
use super::guard::{at_end, at_start, iterations, known_iterations, lead, lowest, resume_counters};
use super::shape::{Shape, Stream};
use crate::Context;
use crate::build::Builder;
use crate::inspect::Inspect;
use ir::{Access, Attributes, Binary, Condition, Editor, Inst, Op, Type, Value};

/// The old loop is quicker than a call for fewer bytes than this.
const MIN_BYTES: u32 = 32;
/// A vector loop is quicker for a length that is known to be below this.
const MIN_KNOWN_BYTES: u128 = 512;

pub struct Idiom {
    store: Stream,
    source: Source,
}

enum Source {
    /// A value that is one byte long, or a constant whose bytes are all alike.
    Fill(Value),
    Copy(Stream),
}

impl Idiom {
    pub fn of(editor: &Editor, shape: &Shape, context: &Context) -> Option<Idiom> {
        let store = shape.store.filter(|store| store.advances && shape.reductions.is_empty())?;
        let stored = editor[store.inst].args[1];
        let ty = editor.ty(stored);
        let repeats_a_byte =
            |bits: u128| bits.to_le_bytes().iter().take(ty.bytes() as usize).all(|&it| it == bits as u8);
        let source = match shape.loads[..] {
            _ if ty.is_vector() || ty.bits() != 8 * store.bytes || !store.bytes.is_power_of_two() => return None,
            [load] if load.inst == stored && load.advances => Source::Copy(load),
            [] if ty == Type::I8 && shape.simple.is_invariant(editor, stored) => Source::Fill(stored),
            [] if editor.unsigned(stored).is_some_and(repeats_a_byte) => Source::Fill(stored),
            _ => return None,
        };
        let is_short =
            known_iterations(editor, shape).is_some_and(|count| count < MIN_KNOWN_BYTES / u128::from(store.bytes));
        let may_call = !editor.signature().attributes.contains(Attributes::CALLS_NO_BUILTINS)
            && !context.program.defines_memory_functions();
        (may_call && !is_short).then_some(Idiom { store, source })
    }

    /// `may_overlap` says whether the load may read what the store writes.
    pub fn emit(&self, editor: &mut Editor, shape: &Shape, may_overlap: bool) -> Option<Ending> {
        let may_end = Ending::is_possible(editor, shape);
        let blocks = editor.open_lagging_loop(shape.simple.entry, shape.simple.blocks);

        let mut build = at_end(editor, blocks.guard);
        let (count, is_counted) = iterations(&mut build, shape, 1, may_end);
        let length = build.immediate(Binary::Shl, count, self.store.bytes.ilog2());
        let is_long = build.compare_with(Condition::UGe, length, MIN_BYTES.into());
        let mut is_safe = build.binary(Binary::And, is_counted, is_long);
        let span_of = |build: &mut Builder, stream: Stream| {
            let start = at_start(build, shape, stream.address);
            lowest(build, shape, (stream, start), count)
        };
        let destination = span_of(&mut build, self.store);
        let (op, source) = match self.source {
            Source::Fill(value) => {
                let byte = build.unsigned(value).map_or(value, |bits| build.constant(Type::I8, bits & 0xff));
                (Op::MemSet(Access::default()), byte)
            }
            Source::Copy(load) => (Op::MemMove(Access::default()), span_of(&mut build, load)),
        };
        if may_overlap {
            // A store that runs ahead of the load repeats a pattern, which `memmove` does not.
            let lead = lead(&mut build, shape, destination, source);
            let is_clear = build.compare(Condition::UGe, lead, length);
            is_safe = build.binary(Binary::And, is_safe, is_clear);
        }
        editor.replace_use(editor.terminator(blocks.guard), 0, is_safe);

        let call =
            Inst { loc: editor[self.store.inst].loc, ..Inst::new(op, Type::Void, &[destination, source, length]) };
        at_end(editor, blocks.body).insert(call);
        editor.fold_branch(editor.outgoing(blocks.body)[0]);

        let mut build = at_end(editor, blocks.finish);
        let counters = resume_counters(&mut build, shape, blocks, count);
        may_end.then(|| Ending::open(&mut build, shape, blocks, &counters, Vec::new()))
    }
}
