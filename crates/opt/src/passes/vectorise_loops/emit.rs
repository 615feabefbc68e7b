//! Writes the vector loop, and the tests that decide at run time whether to enter it.

use super::ending::Ending;
use super::recipe::{Recipe, Step};
use super::shape::{Gathering, Shape, Stream};
use crate::build::{Builder, fold};
use crate::inspect::Inspect;
use ir::{Access, Binary, Block, Condition, Conversion, Editor, Flags, Inst, Op, Type, Value};

/// How many vectors an iteration of the new loop takes, one after the other.
const COPIES: u32 = 2;
/// A longer recipe, or a loop that is known to be shorter, gains nothing by a second copy.
const MAX_STEPS_COPIED: usize = 24;
const MIN_ITERATIONS_COPIED: u128 = 128;

/// `hazards` are the loads that may read what the store writes.
pub fn emit(editor: &mut Editor, shape: &Shape, recipe: &Recipe, hazards: &[Stream]) -> Option<Ending> {
    let known = known_iterations(editor, shape);
    if known.is_some_and(|count| count < 2 * u128::from(recipe.lanes)) {
        return None;
    }
    let pays = |count: u128| count >= MIN_ITERATIONS_COPIED || count.is_multiple_of((COPIES * recipe.lanes).into());
    let copies = if recipe.steps.len() <= MAX_STEPS_COPIED && known.is_none_or(pays) { COPIES } else { 1 };
    let may_end = Ending::is_possible(editor, shape);
    let blocks = editor.open_lagging_loop(shape.simple.entry, shape.simple.blocks);

    let mut build = at_end(editor, blocks.guard);
    let (count, mut is_safe) = iterations(&mut build, shape, copies * recipe.lanes, may_end);
    let streams = shape.loads.iter().chain(&shape.store);
    let starts: Vec<Value> = streams.map(|stream| at_start(&mut build, shape, stream.address)).collect();
    for (load, &start) in shape.loads.iter().zip(&starts).filter(|it| hazards.iter().any(|load| load.inst == it.0.inst))
    {
        let store = (shape.store.expect("a hazard needs a store"), starts[shape.loads.len()]);
        let are_apart = are_apart(&mut build, store, (*load, start), count, recipe.lanes);
        is_safe = build.binary(Binary::And, is_safe, are_apart);
    }
    editor.replace_use(editor.terminator(blocks.guard), 0, is_safe);

    let mut writer = Writer::new(editor, shape, recipe, (blocks.setup, blocks.body), &starts);
    (0..copies).for_each(|copy| writer.copy(editor, copy));
    let totals = writer.close(editor, count, copies);

    let mut build = at_end(editor, blocks.finish);
    let (mut counters, mut sums) = (Vec::new(), Vec::new());
    for induction in &shape.inductions {
        let (ty, op) = (build.ty(induction.phi), build[induction.next].op);
        let count = build.resize(Conversion::ZeroExtend, count, ty);
        let gained = build.binary(Binary::Mul, count, induction.step);
        let reached = build.insert(Inst::new(op, ty, &[induction.start, gained]));
        build.editor.resume_from(blocks, induction.phi, reached);
        counters.push(reached);
    }
    for (reduction, vector) in shape.reductions.iter().zip(totals) {
        let reached = (0..recipe.lanes).fold(reduction.start, |total, lane| {
            let args = [vector, build.constant(Type::I32, lane.into())];
            let lane = build.insert(Inst::new(Op::ExtractLane, build.ty(total), &args));
            match reduction.gathering {
                Gathering::By(op) => build.binary(op, total, lane),
                Gathering::Extreme(condition) => {
                    let keeps = build.compare(condition, total, lane);
                    build.select(keeps, total, lane)
                }
            }
        });
        build.editor.resume_from(blocks, reduction.phi, reached);
        if let Some(store) = shape.store.filter(|store| build[store.inst].args[1] == reduction.next) {
            like(&mut build, store.inst, Type::Void, &[starts[shape.loads.len()], reached]);
        }
        sums.push(reached);
    }
    may_end.then(|| Ending::open(&mut build, shape, blocks, &counters, sums))
}

fn at_end<'a, 'f>(editor: &'a mut Editor<'f>, block: Block) -> Builder<'a, 'f> {
    let end = editor.terminator(block);
    Builder::before(editor, end)
}

/// A load or a store with the position of an old one, and the alignment that each of its lanes has.
fn like(build: &mut Builder, old: Value, ty: Type, args: &[Value]) -> Value {
    let Inst { op, loc, .. } = build[old];
    let within_lane = |access: Access, lane: Type| access.at_offset(lane.bytes().into());
    let op = match op {
        Op::Load(access) => Op::Load(within_lane(access, ty.lane())),
        Op::Store(access) => Op::Store(within_lane(access, build.ty(args[1]).lane())),
        _ => unreachable!("a stream is a load or a store"),
    };
    build.insert(Inst { loc, ..Inst::new(op, ty, args) })
}

/// Roughly how often the loop runs, if constants tell.
fn known_iterations(editor: &Editor, shape: &Shape) -> Option<u128> {
    let (start, bound) = (shape.inductions[shape.test.counter].start, shape.test.bound);
    let ends = if shape.test.step > 0 { [bound, start] } else { [start, bound] };
    let distance = fold(editor, &Inst::new(Op::Binary(Binary::Sub), editor.ty(start), &ends))?;
    Some(distance / shape.test.step.unsigned_abs())
}

/// A multiple of `chunk` iterations that are sure to run, and whether that holds and is not zero. Unless the new loop
/// `may_end` the old one, they leave it another.
fn iterations(build: &mut Builder, shape: &Shape, chunk: u32, may_end: bool) -> (Value, Value) {
    let (test, counter) = (&shape.test, &shape.inductions[shape.test.counter]);
    let first = at_start(build, shape, test.tested);
    let (high, low) = if test.step > 0 { (test.bound, first) } else { (first, test.bound) };
    let distance = build.binary(Binary::Sub, high, low);
    let count = build.immediate(Binary::LShr, distance, test.step.unsigned_abs().ilog2());
    let count = build.resize(Conversion::ZeroExtend, count, shape.word);
    let count = build.immediate(Binary::Add, count, may_end);
    let count = build.immediate(Binary::And, count, shape.word.truncate(u128::from(chunk).wrapping_neg()));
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
fn at_start(build: &mut Builder, shape: &Shape, value: Value) -> Value {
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

/// Whether the load reads what it would if the store were not held back. Each comes with its first address.
fn are_apart(build: &mut Builder, store: (Stream, Value), load: (Stream, Value), count: Value, lanes: u32) -> Value {
    if store.0.advances && load.0.advances && store.0.bytes == load.0.bytes {
        // Only a store that runs less than a vector ahead of the load can feed it.
        let lead = build.binary(Binary::Sub, store.1, load.1);
        let beyond = build.immediate(Binary::Sub, lead, 1u8);
        return build.compare_with(Condition::UGe, beyond, (lanes * store.0.bytes - 1).into());
    }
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

/// Fills the body of the vector loop.
struct Writer<'a> {
    shape: &'a Shape<'a>,
    recipe: &'a Recipe,
    body: Block,
    /// The first address of each load, and then that of the store.
    starts: &'a [Value],
    /// How many iterations are done.
    index: Value,
    /// The lanes of each step, in the copy that is being written.
    vectors: Vec<Value>,
    /// For each step that one copy hands to the next: its position, its phi, and for a counter what it gains.
    carried: Vec<(usize, Value, Option<Value>)>,
}

impl<'a> Writer<'a> {
    /// Computes in `setup` what no iteration changes.
    fn new(
        editor: &mut Editor,
        shape: &'a Shape,
        recipe: &'a Recipe,
        (setup, body): (Block, Block),
        starts: &'a [Value],
    ) -> Self {
        let zero = editor.constant(shape.word, 0);
        let index = editor.insert_phi(body, shape.word, &[zero; 2]);
        let mut this = Writer { shape, recipe, body, starts, index, vectors: Vec::new(), carried: Vec::new() };
        let (build, lanes) = (&mut at_end(editor, setup), recipe.lanes);
        for (id, &(ref step, ty)) in recipe.steps.iter().enumerate() {
            let cut = |build: &mut Builder, value| build.convert(Conversion::Truncate, value, ty);
            let join = |build: &mut Builder, parts: &[Value]| {
                let end = build.position();
                build.editor.insert_before(end, Inst::new(Op::Concat, ty.repeated(lanes), parts))
            };
            let splat = |build: &mut Builder, lane| join(build, &vec![lane; lanes as usize]);
            let mut carry = |build: &mut Builder, first: Value, gain| {
                let phi = build.editor.insert_phi(body, ty.repeated(lanes), &[first; 2]);
                this.carried.push((id, phi, gain));
                phi
            };
            let vector = match *step {
                Step::Invariant(value) => {
                    let lane = cut(build, value);
                    splat(build, lane)
                }
                Step::Constant(bits) => {
                    let lane = build.constant(ty, bits);
                    splat(build, lane)
                }
                Step::Load(at) if !shape.loads[at].advances => {
                    let lane = like(build, shape.loads[at].inst, ty, &[starts[at]]);
                    splat(build, lane)
                }
                Step::Counter(at) => {
                    let [start, step] =
                        [shape.inductions[at].start, shape.inductions[at].step].map(|it| cut(build, it));
                    let mut values = vec![start];
                    (1..lanes as usize).for_each(|lane| values.push(build.binary(Binary::Add, values[lane - 1], step)));
                    let gain = build.immediate(Binary::Mul, step, lanes);
                    let (first, gain) = (join(build, &values), splat(build, gain));
                    carry(build, first, Some(gain))
                }
                Step::Total(at) => {
                    // Each lane starts from a term that changes no total.
                    let neutral = match shape.reductions[at].gathering {
                        Gathering::By(Binary::Add | Binary::Xor) => build.constant(ty, 0),
                        _ => shape.reductions[at].start,
                    };
                    let first = splat(build, neutral);
                    carry(build, first, None)
                }
                Step::Load(_) | Step::Apply(..) => index,
            };
            this.vectors.push(vector);
        }
        this
    }

    fn address(&self, build: &mut Builder, at: usize, stream: Stream, copy: u32) -> Value {
        let done = build.immediate(Binary::Shl, self.index, stream.bytes.ilog2());
        let address = build.offset(self.starts[at], done);
        build.offset_by(address, (copy * self.recipe.lanes * stream.bytes).into())
    }

    /// Writes one vector's worth of iterations.
    fn copy(&mut self, editor: &mut Editor, copy: u32) {
        let (Writer { shape, recipe, .. }, build) = (&*self, &mut at_end(editor, self.body));
        let (shape, recipe) = (*shape, *recipe);
        for (id, &(ref step, lane)) in recipe.steps.iter().enumerate() {
            let ty = lane.repeated(recipe.lanes);
            self.vectors[id] = match *step {
                Step::Load(at) if shape.loads[at].advances => {
                    let address = self.address(build, at, shape.loads[at], copy);
                    like(build, shape.loads[at].inst, ty, &[address])
                }
                Step::Apply(op, ref args) => {
                    let args: ir::Args = args.iter().map(|&arg| self.vectors[arg]).collect();
                    build.insert(Inst::new(op, ty, &args))
                }
                _ => continue,
            };
        }
        if let Some((store, stored)) = shape.store.zip(recipe.stored) {
            let address = self.address(build, shape.loads.len(), store, copy);
            like(build, store.inst, Type::Void, &[address, self.vectors[stored]]);
        }
        for &(id, _, gain) in &self.carried {
            self.vectors[id] = match (&recipe.steps[id].0, gain) {
                (&Step::Total(at), _) => self.vectors[recipe.totals[at]],
                (_, gain) => build.binary(Binary::Add, self.vectors[id], gain.expect("it is a counter")),
            };
        }
    }

    /// Ends the loop after `count` iterations, and gives the lanes of each reduction.
    fn close(self, editor: &mut Editor, count: Value, copies: u32) -> Vec<Value> {
        let mut build = at_end(editor, self.body);
        let chunk = build.constant(self.shape.word, (copies * self.recipe.lanes).into());
        let next = build.flagged(Binary::Add, Flags::NO_UNSIGNED_WRAP, self.index, chunk);
        let is_done = build.compare(Condition::Eq, next, count);
        editor.replace_use(editor.terminator(self.body), 0, is_done);
        editor.replace_use(self.index, 1, next);
        self.carried.iter().for_each(|&(id, phi, _)| editor.replace_use(phi, 1, self.vectors[id]));
        self.recipe.totals.iter().map(|&id| self.vectors[id]).collect()
    }
}
