//! The tests that decide at run time whether to enter a lagging region, and the counters' values after it.

use super::shape::{Shape, Stream};
use crate::build::{Builder, fold};
use crate::inspect::Inspect;
use ir::{Binary, Block, Condition, Conversion, Editor, Inst, LaggingLoop, Op, Value};

pub fn at_end<'a, 'f>(editor: &'a mut Editor<'f>, block: Block) -> Builder<'a, 'f> {
    let end = editor.terminator(block);
    Builder::before(editor, end)
}

/// Roughly how often the loop runs, if constants tell.
pub fn known_iterations(editor: &Editor, shape: &Shape) -> Option<u128> {
    let (start, bound) = (shape.inductions[shape.test.counter].start, shape.test.bound);
    let ends = if shape.test.step > 0 { [bound, start] } else { [start, bound] };
    let distance = fold(editor, &Inst::new(Op::Binary(Binary::Sub), editor.ty(start), &ends))?;
    Some(distance / shape.test.step.unsigned_abs())
}

/// A multiple of `chunk` iterations that are sure to run, and whether that holds and is not zero. Unless the new loop
/// `may_end` the old one, they leave it another.
pub fn iterations(build: &mut Builder, shape: &Shape, chunk: u32, may_end: bool) -> (Value, Value) {
    let (test, counter) = (&shape.test, &shape.inductions[shape.test.counter]);
    let first = at_start(build, shape, test.tested);
    let (high, low) = if test.step > 0 { (test.bound, first) } else { (first, test.bound) };
    let distance = build.binary(Binary::Sub, high, low);
    let count = build.immediate(Binary::LShr, distance, test.step.unsigned_abs().ilog2());
    let count = build.resize(Conversion::ZeroExtend, count, shape.word);
    let count = build.immediate(Binary::Add, count, may_end);
    let count = match chunk.is_power_of_two() {
        true => build.immediate(Binary::And, count, shape.word.truncate(u128::from(chunk).wrapping_neg())),
        false => {
            let rest = build.immediate(Binary::URem, count, chunk);
            build.binary(Binary::Sub, count, rest)
        }
    };
    let mut holds = build.compare_with(Condition::Ne, count, 0);
    if test.condition != Condition::Ne {
        // The counter must be on its way to the bound, and its first step must not wrap round.
        let pairs = [(first, test.bound)].into_iter().chain((first != counter.start).then_some((counter.start, first)));
        for (earlier, later) in pairs {
            let is_in_order = build.compare(test.condition, earlier, later);
            holds = build.binary(Binary::And, holds, is_in_order);
        }
    }
    (count, holds)
}

/// What a value that depends only on the counters is in the first iteration.
pub fn at_start(build: &mut Builder, shape: &Shape, value: Value) -> Value {
    if let Some(induction) = shape.inductions.iter().find(|induction| induction.phi == value) {
        return induction.start;
    }
    if build.block_of(value).is_none_or(|block| !shape.simple.blocks.contains(&block)) {
        return value;
    }
    let Inst { op, ty, mut args, .. } = build[value].clone();
    args.iter_mut().for_each(|arg| *arg = at_start(build, shape, *arg));
    build.insert(Inst::new(op, ty, &args))
}

/// The lowest address that a stream touches in `count` iterations from this one.
pub fn lowest(build: &mut Builder, shape: &Shape, (stream, start): (Stream, Value), count: Value) -> Value {
    if !(stream.advances && shape.descends) {
        return start;
    }
    let one = build.constant(shape.word, 1);
    let steps = build.binary(Binary::Sub, one, count);
    let distance = build.immediate(Binary::Shl, steps, stream.bytes.ilog2());
    build.offset(start, distance)
}

/// How many bytes one address is ahead of another, in the direction of the loop.
pub fn lead(build: &mut Builder, shape: &Shape, first: Value, second: Value) -> Value {
    let (high, low) = if shape.descends { (second, first) } else { (first, second) };
    build.binary(Binary::Sub, high, low)
}

/// Whether the load reads what it would if the store were not held back. Each comes with its first address.
pub fn are_apart(
    build: &mut Builder,
    shape: &Shape,
    store: (Stream, Value),
    load: (Stream, Value),
    count: Value,
    lanes: u32,
) -> Value {
    if store.0.advances && load.0.advances && store.0.bytes == load.0.bytes {
        // Only a store that runs less than a vector ahead of the load can feed it.
        let lead = lead(build, shape, store.1, load.1);
        let beyond = build.immediate(Binary::Sub, lead, 1u8);
        return build.compare_with(Condition::UGe, beyond, (lanes * store.0.bytes - 1).into());
    }
    let [store, load] = [store, load].map(|stream| (stream.0, lowest(build, shape, stream, count)));
    let [first, second] = [(store, load), (load, store)].map(|((stream, start), (_, other))| {
        let length = match stream.advances {
            true => build.immediate(Binary::Shl, count, stream.bytes.ilog2()),
            false => build.constant(build.ty(count), stream.bytes.into()),
        };
        let distance = build.binary(Binary::Sub, other, start);
        build.compare(Condition::UGe, distance, length)
    });
    build.binary(Binary::And, first, second)
}

/// Has the old loop go on after `count` iterations, and gives the values that its counters then have.
pub fn resume_counters(build: &mut Builder, shape: &Shape, blocks: LaggingLoop, count: Value) -> Vec<Value> {
    let mut counters = Vec::new();
    for induction in &shape.inductions {
        let (ty, op) = (build.ty(induction.phi), build[induction.next].op);
        let count = build.resize(Conversion::ZeroExtend, count, ty);
        let gained = build.binary(Binary::Mul, count, induction.step);
        let reached = build.insert(Inst::new(op, ty, &[induction.start, gained]));
        build.editor.resume_from(blocks, induction.phi, reached);
        counters.push(reached);
    }
    counters
}
