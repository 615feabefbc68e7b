//! Switch to lookup table: replaces a switch that only chooses among small constants by a table of them, packed into
//! one word.
//!
//! Needs cases that `simplify_cfg` has emptied, so that only a phi tells them apart.

use crate::Context;
use crate::analysis::range::Range;
use crate::build::Builder;
use crate::inspect::Inspect;
use ir::{Binary, Block, Condition, Conversion, Edge, Editor, Op, Type, Value};

const MIN_CASES: usize = 3;
const MAX_TABLES: usize = 2;

/// What a phi takes for each value in a range, less the least of that, in `width` bits each.
struct Table {
    phi: Value,
    least: i128,
    width: u32,
    bits: u128,
}

pub fn tabulate_switches(editor: &mut Editor, context: &Context) {
    for block in editor.blocks().collect::<Vec<_>>() {
        tabulate(editor, block, context.pointer());
    }
}

fn tabulate(editor: &mut Editor, block: Block, word: Type) -> Option<()> {
    let (switch, edges) = (editor.terminator(block), editor.outgoing(block));
    let cases = editor[switch].cases();
    if editor[switch].op != Op::Switch || cases.len() < MIN_CASES {
        return None;
    }
    let (value, join) = (editor[switch].args[0], editor.target(edges[0]));
    let (first, last) = (cases.iter().map(|case| case.0).min()?, cases.iter().map(|case| case.0).max()?);
    (last - first < word.bits().into() && editor.successors(block).all(|next| next == join)).then_some(())?;
    let range = Range { ty: editor.ty(value), first, span: last - first };
    let varies = |&phi: &Value| edges.iter().any(|&edge| editor.input(phi, edge) != editor.input(phi, edges[0]));
    let tables = editor.phis(join).filter(varies).map(|phi| table(editor, block, phi, range, word));
    let tables = tables.collect::<Option<Vec<Table>>>().filter(|tables| tables.len() <= MAX_TABLES)?;
    let edges: Vec<Edge> = edges.to_vec();
    for Table { phi, least, width, bits } in tables {
        let (ty, otherwise) = (editor.ty(phi), editor.input(phi, edges[0]));
        let mut build = Builder::before(editor, switch);
        let position = build.immediate(Binary::Add, value, first.wrapping_neg());
        let is_covered = build.compare_with(Condition::ULe, position, range.span);
        let position = build.resize(Conversion::ZeroExtend, position, word);
        let amount = build.immediate(Binary::Mul, position, width);
        let (bits, amount) = (build.constant(word, bits), build.immediate(Binary::And, amount, word.bits() - 1));
        let shifted = build.binary(Binary::LShr, bits, amount);
        let entry = build.immediate(Binary::And, shifted, (1u128 << width) - 1);
        let entry = build.resize(Conversion::ZeroExtend, entry, ty);
        let entry = build.immediate(Binary::Add, entry, least as u128);
        let chosen = build.select(is_covered, entry, otherwise);
        edges.iter().for_each(|&edge| editor.replace_use(phi, editor.input_index(edge), chosen));
    }
    editor.merge_edges(block);
    Some(())
}

fn table(editor: &Editor, block: Block, phi: Value, range: Range, word: Type) -> Option<Table> {
    (editor.ty(phi).is_int() && editor.ty(phi).bits() <= word.bits()).then_some(())?;
    let entry = |value| editor.signed(editor.input(phi, editor.edge_for(block, value)));
    let entries: Vec<i128> = (range.first..=range.last()).map(entry).collect::<Option<_>>()?;
    let least = *entries.iter().min()?;
    let width = (entries.iter().max()? - least).max(1).ilog2() + 1;
    let bits = || entries.iter().rev().fold(0, |bits, entry| bits << width | (entry - least) as u128);
    (width * entries.len() as u32 <= word.bits()).then(|| Table { phi, least, width, bits: bits() })
}
