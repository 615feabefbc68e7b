//! Writes the vector loop.

use super::access::{like, load, widen};
use super::ending::Ending;
use super::guard::{are_apart, at_end, at_start, iterations, known_iterations, resume_counters};
use super::recipe::{Recipe, Step};
use super::shape::{Gathering, Shape, Stream};
use crate::build::Builder;
use crate::inspect::Inspect;
use ir::{Binary, Block, Condition, Conversion, Editor, Flags, Inst, Op, Type, Value};

/// How many vectors an iteration of the new loop takes, one after the other.
const COPIES: u32 = 2;
/// A longer recipe, or a loop that is known to be shorter, gains nothing by a second copy.
const MAX_STEPS_COPIED: usize = 24;
const MIN_ITERATIONS_COPIED: u128 = 128;
/// A loop whose copies would come to no more steps than this is written out in full.
const MAX_STEPS_UNROLLED: u128 = 72;

/// `hazards` are the loads that may read what the store writes.
pub fn emit(editor: &mut Editor, shape: &Shape, recipe: &Recipe, hazards: &[Stream]) -> Option<Ending> {
    let known = known_iterations(editor, shape);
    if known.is_some_and(|count| count < 2 * u128::from(recipe.lanes)) {
        return None;
    }
    let pays = |count: u128| count >= MIN_ITERATIONS_COPIED || count.is_multiple_of((COPIES * recipe.lanes).into());
    let may_end = Ending::is_possible(editor, shape);
    let copies = match known.map(|count| (count - u128::from(!may_end)) / u128::from(recipe.lanes)) {
        Some(vectors) if vectors <= MAX_STEPS_UNROLLED / (1 + recipe.steps.len() as u128) => vectors as u32,
        _ if recipe.steps.len() <= MAX_STEPS_COPIED && known.is_none_or(pays) => COPIES,
        _ => 1,
    };
    let blocks = editor.open_lagging_loop(shape.simple.entry, shape.simple.blocks);

    let mut build = at_end(editor, blocks.guard);
    let (count, mut is_safe) = iterations(&mut build, shape, copies * recipe.lanes, may_end);
    let streams = shape.loads.iter().chain(&shape.store);
    let starts: Vec<Value> = streams.map(|stream| at_start(&mut build, shape, stream.address)).collect();
    for (load, &start) in shape.loads.iter().zip(&starts).filter(|it| hazards.iter().any(|load| load.inst == it.0.inst))
    {
        let store = (shape.store.expect("a hazard needs a store"), starts[shape.loads.len()]);
        let are_apart = are_apart(&mut build, shape, store, (*load, start), count, recipe.lanes);
        is_safe = build.binary(Binary::And, is_safe, are_apart);
    }
    editor.replace_use(editor.terminator(blocks.guard), 0, is_safe);

    let mut writer = Writer::new(editor, shape, recipe, (blocks.setup, blocks.body), &starts);
    (0..copies).for_each(|copy| writer.copy(editor, copy));
    let totals = writer.close(editor, blocks.setup, count, copies);

    let mut build = at_end(editor, blocks.finish);
    let (counters, mut sums) = (resume_counters(&mut build, shape, blocks, count), Vec::new());
    for (reduction, vectors) in shape.reductions.iter().zip(totals) {
        let vector =
            vectors[1..].iter().fold(vectors[0], |all, &one| gather(&mut build, reduction.gathering, all, one));
        let reached = (0..recipe.lanes).fold(reduction.start, |total, lane| {
            let args = [vector, build.constant(Type::I32, lane.into())];
            let lane = build.insert(Inst::new(Op::ExtractLane, build.ty(total), &args));
            gather(&mut build, reduction.gathering, total, lane)
        });
        build.editor.resume_from(blocks, reduction.phi, reached);
        if let Some(store) = shape.store.filter(|store| build[store.inst].args[1] == reduction.next) {
            like(&mut build, store.inst, Type::Void, &[starts[shape.loads.len()], reached]);
        }
        sums.push(reached);
    }
    may_end.then(|| Ending::open(&mut build, shape, blocks, &counters, sums))
}

/// Joins two partial totals, which are both scalars or both vectors.
fn gather(build: &mut Builder, gathering: Gathering, first: Value, second: Value) -> Value {
    match gathering {
        Gathering::By(op) => build.binary(op, first, second),
        Gathering::Extreme(condition) => {
            let ty = build.ty(first);
            let mask = if ty.is_vector() { Type::I1.repeated(ty.lanes()) } else { Type::I1 };
            let keeps = build.insert(Inst::new(Op::Compare(condition), mask, &[first, second]));
            build.select(keeps, first, second)
        }
    }
}

/// Fills the body of the vector loop.
struct Writer<'a> {
    shape: &'a Shape<'a>,
    recipe: &'a Recipe,
    body: Block,
    /// The first address of each load, and then that of the store.
    starts: &'a [Value],
    /// How many iterations are done, or minus that if the loop descends.
    index: Value,
    /// The lanes of each step, in the copy that is being written.
    vectors: Vec<Value>,
    /// For each counter: its position in the recipe, its phi, and what it gains in each copy.
    counters: Vec<(usize, Value, Value)>,
    /// For each total: its position in the recipe, and the lanes that it starts from.
    neutrals: Vec<(usize, Value)>,
    /// What each reduction has in each copy. They are kept apart, so that no copy waits for another.
    totals: Vec<Vec<Value>>,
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
        let ((vectors, counters, neutrals), totals) = (Default::default(), vec![Vec::new(); recipe.totals.len()]);
        let mut this = Writer { shape, recipe, body, starts, index, vectors, counters, neutrals, totals };
        let (build, lanes) = (&mut at_end(editor, setup), recipe.lanes);
        for (id, &(ref step, ty)) in recipe.steps.iter().enumerate() {
            let cut = |build: &mut Builder, value| build.convert(Conversion::Truncate, value, ty);
            let join = |build: &mut Builder, parts: &[Value]| {
                let end = build.position();
                build.editor.insert_before(end, Inst::new(Op::Concat, recipe.vector(ty), parts))
            };
            let splat = |build: &mut Builder, lane| join(build, &vec![lane; recipe.vector(ty).lanes() as usize]);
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
                    if shape.descends {
                        values.reverse();
                    }
                    let gain = build.immediate(Binary::Mul, step, lanes);
                    let (first, gain) = (join(build, &values), splat(build, gain));
                    let phi = build.editor.insert_phi(body, ty.repeated(lanes), &[first; 2]);
                    this.counters.push((id, phi, gain));
                    phi
                }
                Step::Total(at) => {
                    // Each lane starts from a term that changes no total.
                    let neutral = match shape.reductions[at].gathering {
                        Gathering::By(Binary::Add | Binary::Xor) => build.constant(ty, 0),
                        _ => shape.reductions[at].start,
                    };
                    this.neutrals.push((id, splat(build, neutral)));
                    index
                }
                Step::Load(_) | Step::Apply(..) => index,
            };
            this.vectors.push(vector);
        }
        this
    }

    fn address(&self, build: &mut Builder, at: usize, stream: Stream, copy: u32) -> Value {
        let (lanes, copy) = (i64::from(self.recipe.lanes), i64::from(copy));
        let element = if self.shape.descends { 1 - (copy + 1) * lanes } else { copy * lanes };
        let done = build.immediate(Binary::Shl, self.index, stream.bytes.ilog2());
        let address = build.offset(self.starts[at], done);
        build.offset_by(address, element * i64::from(stream.bytes))
    }

    /// Writes one vector's worth of iterations.
    fn copy(&mut self, editor: &mut Editor, copy: u32) {
        let (Writer { shape, recipe, .. }, build) = (&*self, &mut at_end(editor, self.body));
        let (shape, recipe) = (*shape, *recipe);
        for &(id, neutral) in &self.neutrals {
            self.vectors[id] = build.editor.insert_phi(self.body, build.editor.ty(neutral), &[neutral; 2]);
        }
        for (id, &(ref step, lane)) in recipe.steps.iter().enumerate() {
            self.vectors[id] = match *step {
                Step::Load(at) if shape.loads[at].advances => {
                    let address = self.address(build, at, shape.loads[at], copy);
                    load(build, recipe, shape.loads[at].inst, address)
                }
                Step::Apply(op, ref args) => {
                    let args: ir::Args = args.iter().map(|&arg| self.vectors[arg]).collect();
                    let (count, ty) = (build.ty(args[0]).lanes(), recipe.vector(lane));
                    match lane == Type::I1 || count == ty.lanes() {
                        true => build.insert(Inst::new(op, lane.repeated(count), &args)),
                        false => widen(build, recipe, op, args[0], ty),
                    }
                }
                _ => continue,
            };
        }
        if let Some((store, stored)) = shape.store.zip(recipe.stored) {
            let address = self.address(build, shape.loads.len(), store, copy);
            like(build, store.inst, Type::Void, &[address, self.vectors[stored]]);
        }
        for &(id, _, gain) in &self.counters {
            self.vectors[id] = build.binary(Binary::Add, self.vectors[id], gain);
        }
        for &(id, _) in &self.neutrals {
            let Step::Total(at) = recipe.steps[id].0 else { unreachable!("it is a total") };
            build.editor.replace_use(self.vectors[id], 1, self.vectors[recipe.totals[at]]);
        }
        self.totals.iter_mut().zip(&recipe.totals).for_each(|(totals, &id)| totals.push(self.vectors[id]));
    }

    /// Ends the loop after `count` iterations, and gives the lanes of each reduction.
    fn close(self, editor: &mut Editor, setup: Block, count: Value, copies: u32) -> Vec<Vec<Value>> {
        let [zero, chunk] = [0, copies * self.recipe.lanes].map(|it| editor.constant(self.shape.word, it.into()));
        let (op, flags, end) = match self.shape.descends {
            true => (Binary::Sub, Flags::empty(), at_end(editor, setup).binary(Binary::Sub, zero, count)),
            false => (Binary::Add, Flags::NO_UNSIGNED_WRAP, count),
        };
        let mut build = at_end(editor, self.body);
        let next = build.flagged(op, flags, self.index, chunk);
        let is_done = build.compare(Condition::Eq, next, end);
        editor.replace_use(editor.terminator(self.body), 0, is_done);
        editor.replace_use(self.index, 1, next);
        self.counters.iter().for_each(|&(id, phi, _)| editor.replace_use(phi, 1, self.vectors[id]));
        if count == chunk {
            editor.fold_branch(editor.outgoing(self.body)[0]);
        }
        self.totals
    }
}
