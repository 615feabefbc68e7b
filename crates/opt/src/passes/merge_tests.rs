//! Range-test and bit-test formation: makes one branch of several in a row that compare the same value with constants
//! and share a target, as those of `'a' <= c && c <= 'z'` or `c == ' ' || c == '\t' || c == '\n'` do.
//!
//! Needs comparisons in the form that `combine` gives them.

use crate::Context;
use crate::analysis::range::Range;
use crate::build::Builder;
use crate::inspect::Inspect;
use body::Likelihood;
use ir::{Binary, Block, Condition, Conversion, Edge, Editor, Op, Type, Value};

const MAX_TESTS: usize = 32;
/// Fewer tests than this are no slower than looking up a bit.
const MIN_BIT_TESTS: usize = 3;

/// A branch that goes to the shared target if the value is in a range.
struct Test {
    value: Value,
    range: Range,
    shared: Edge,
    onward: Edge,
}

pub fn merge_tests(editor: &mut Editor, context: &Context) {
    for head in editor.reverse_postorder() {
        for side in 0..2 {
            if editor.has_block(head) {
                merge(editor, head, side, context.pointer());
            }
        }
    }
}

fn merge(editor: &mut Editor, head: Block, side: usize, word: Type) -> Option<()> {
    let first = test(editor, *editor.outgoing(head).get(side)?)?;
    let chain: Vec<Test> = std::iter::successors(Some(first), |last| next_test(editor, last)).take(MAX_TESTS).collect();
    let unions = chain[1..].iter().scan(chain[0].range, |union, test| {
        *union = union.union(test.range)?;
        Some(*union)
    });
    let unions: Vec<Range> = unions.collect();
    let (value, branch, table) = (chain[0].value, editor.terminator(head), bit_table(&chain, word));
    let mut build = Builder::before(editor, branch);
    let (count, is_member) = match table {
        Some((count, hull, bits)) if count > unions.len() + 1 => (count, look_up(&mut build, value, hull, bits, word)),
        _ => (unions.len() + 1, build.is_within(value, *unions.last()?)),
    };
    let condition = build.immediate(Binary::Xor, is_member, side as u128);
    chain[1..count].iter().for_each(|test| editor.merge_branches(chain[0].shared, test.shared));
    editor.replace_use(branch, 0, condition);
    Some(())
}

fn test(editor: &Editor, shared: Edge) -> Option<Test> {
    let block = editor.source(shared);
    let (branch, &[taken, other]) = (&editor[editor.terminator(block)], editor.outgoing(block)) else { return None };
    let is_hinted = [taken, other].iter().any(|&edge| editor.likelihood(edge) == Likelihood::Rare);
    let (value, range) =
        Range::tested_by(editor, *branch.args.first()?).filter(|_| branch.op == Op::Branch && !is_hinted)?;
    let (range, onward) = if shared == taken { (range, other) } else { (range.complement()?, taken) };
    Some(Test { value, range, shared, onward })
}

/// The test that follows, if its block does nothing else.
fn next_test(editor: &Editor, last: &Test) -> Option<Test> {
    let block = editor.target(last.onward);
    let is_free = |inst| matches!(editor[inst].op, Op::Compare(_) | Op::Binary(Binary::Add) | Op::Branch);
    let is_bare = editor.insts(block).take(4).all(is_free) && editor.insts(block).nth(3).is_none();
    (is_bare && editor.incoming(block).len() == 1 && editor.label(block).is_none()).then_some(())?;
    let shared = editor.outgoing(block).iter().find(|&&edge| editor.are_alike(edge, last.shared))?;
    test(editor, *shared).filter(|test| test.value == last.value)
}

/// For as many of the first tests as fit in a word: their number, a range around them, and a bit for each value in it.
fn bit_table(chain: &[Test], word: Type) -> Option<(usize, Range, u128)> {
    (MIN_BIT_TESTS..=chain.len()).rev().find_map(|count| {
        let ranges = || chain[..count].iter().map(|test| test.range);
        let (first, last) = (ranges().map(|range| range.first).min()?, ranges().map(Range::last).max()?);
        let first = if last < word.bits().into() { 0 } else { first };
        let fits = ranges().all(|range| range.first <= range.last()) && last - first < word.bits().into();
        let bits = || ranges().fold(0, |bits, range| bits | ((2 << range.span) - 1) << (range.first - first));
        fits.then(|| (count, Range { first, span: last - first, ..chain[0].range }, bits()))
    })
}

fn look_up(build: &mut Builder, value: Value, hull: Range, bits: u128, word: Type) -> Value {
    let position = build.immediate(Binary::Add, value, hull.first.wrapping_neg());
    let is_covered = build.compare_with(Condition::ULe, position, hull.span);
    let position = build.resize(Conversion::ZeroExtend, position, word);
    let (bits, amount) = (build.constant(word, bits), build.immediate(Binary::And, position, word.bits() - 1));
    let shifted = build.binary(Binary::LShr, bits, amount);
    let bit = build.immediate(Binary::And, shifted, 1u8);
    let is_set = build.compare_with(Condition::Ne, bit, 0);
    build.binary(Binary::And, is_covered, is_set)
}
