//! Says why a piece has no location. Only `candor explain` asks, so this walks the code again and spares no time.

use crate::lines::Lines;
use crate::recover::{Recovery, Stage};
use crate::solve::solve;
use crate::state::{Binding, State, Tag};
use crate::timeline::{Step, Timeline, is_critical};
use crate::track::Tracker;
use crate::{Location, Subject, can_compute};
use body::{Block, Dominators, Edge, Loc, Piece, Record, Site, Stop, Value};
use cranelift_entity::SecondaryMap;
use ir::Op;
use mir::{Encoded, InstId};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::iter::successors;
use std::sync::Arc;

/// A cause inside a loop takes one walk to reach the head of each loop around it.
const WALKS: usize = 4;
/// How many values to look through for the one that is missing.
const DEPTH: usize = 64;

#[derive(Clone, PartialEq, Debug)]
pub enum Loss {
    /// The source has not assigned it.
    Unassigned,
    /// Only some of the paths that meet here have assigned it.
    PartlyAssigned,
    /// Each of the paths that meet here has it, but not in one place.
    Scattered { is_one_value: bool },
    /// A record in this block declares it unavailable.
    Discarded(Block),
    /// It could be found at `was` until this instruction ran. `deleted` is its value, if no code computes that.
    Overwritten { by: InstId, was: Location, deleted: Option<Value> },
    /// It was bound to `value`, which cannot be found or computed for want of `culprit`. They may be the same.
    Missing { value: Value, culprit: Value, lack: Lack },
    /// The search for a description gave up.
    Unfound,
}

/// What is wrong with a value.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Lack {
    /// This instruction is yet to compute it.
    Later(InstId),
    /// It was computed, and nothing holds it any more.
    Gone,
    /// No code computes it, and a debugger cannot.
    Uncomputable,
    /// It depends on the path that was taken, of which no trace is left.
    Path,
    TooLong,
}

/// What lies behind a [`Description`](crate::Description).
pub struct Account {
    /// The stops that have an address, in rising order.
    pub stops: Vec<(u32, Stop)>,
    /// For each region, the call that it was inlined at.
    pub instances: Vec<Option<Loc>>,
    /// For each piece with bindings: from which offsets on it is lost and why, or is found again.
    pub losses: FxHashMap<Piece, Vec<(u32, Option<Loss>)>>,
}

/// The pieces that are assigned, each with where it is or why it is nowhere.
type Standings = BTreeMap<Piece, Result<Location, Loss>>;

struct Walker<'a> {
    tracker: &'a Tracker<'a>,
    recovery: &'a Recovery<'a>,
    timeline: &'a Timeline,
    encoded: &'a Encoded,
    is_wanted: &'a dyn Fn(Piece) -> bool,
    dominators: Arc<Dominators>,
    definitions: FxHashMap<Value, Vec<InstId>>,
    /// As of the latest walk that passed along each edge.
    along: SecondaryMap<Edge, Option<Standings>>,
}

/// Where the walk is: before this offset, in this block.
type Point = (Block, u32);

pub fn account(subject: Subject, encoded: &Encoded, timeline: &Timeline, is_wanted: &dyn Fn(Piece) -> bool) -> Account {
    let (code, ghosts) = (&subject.function.body.code, &subject.function.ghosts);
    let tracker = &Tracker::new(subject, timeline);
    let recovery = &Recovery::new(tracker, Stage::Final);
    let mut definitions = FxHashMap::<Value, Vec<InstId>>::default();
    for inst in code.all_insts().filter(|&inst| !code[inst].is_bundled()) {
        let values =
            mir::bundle::members(code, inst).flat_map(|member| code[member].defs()).filter_map(|def| def.value);
        let named = values.flat_map(|value| [Some(value), ghosts.twins.get(&value).copied()]).flatten();
        named.for_each(|value| definitions.entry(value).or_default().push(inst));
    }
    let (dominators, along) = (code.dominators(), SecondaryMap::new());
    let mut walker = Walker { tracker, recovery, timeline, encoded, is_wanted, dominators, definitions, along };
    walker.walk_first_iterations();
    let (states, order) = (solve(tracker, |_| true), code.reverse_postorder());
    for &block in order.iter().cycle().take(order.len() * (WALKS - 1)) {
        walker.walk(block, states[block].clone().unwrap_or_else(|| tracker.empty()), |_, _, _| {});
    }

    let mut account = Account { stops: Vec::new(), instances: Vec::new(), losses: FxHashMap::default() };
    let tracked = tracker.tracked.iter().filter(|&piece| is_wanted(piece));
    account.losses.extend(tracked.map(|piece| (piece, Vec::new())));
    for block in code.blocks() {
        walker.walk(block, states[block].clone().unwrap_or_else(|| tracker.empty()), |offset, stop, standings| {
            account.stops.extend(stop.map(|stop| (offset, stop)));
            for (piece, history) in &mut account.losses {
                let loss = standings.get(piece).map_or(Some(&Loss::Unassigned), |standing| standing.as_ref().err());
                if history.last().is_none_or(|last| last.1.as_ref() != loss) {
                    history.push((offset, loss.cloned()));
                }
            }
        });
    }
    let (regions, region_of) = Lines::new(subject, encoded, timeline).regions(&timeline.scopes);
    account.instances = vec![None; regions.len()];
    for (node, data) in &timeline.scopes.nodes {
        region_of[node].inspect(|&region| account.instances[region] = data.inlined_at);
    }
    account
}

impl Walker<'_> {
    /// What a loop overwrites is already missing at its head. Leaving out the back edges shows the moment.
    fn walk_first_iterations(&mut self) {
        let code = &self.tracker.subject.function.body.code;
        let mut states = SecondaryMap::<Block, Option<State>>::new();
        for block in code.reverse_postorder() {
            for (edge, state) in
                self.walk(block, states[block].take().unwrap_or_else(|| self.tracker.empty()), |_, _, _| {})
            {
                match &mut states[code.target(edge)] {
                    Some(known) => _ = known.meet(&state),
                    unknown => *unknown = Some(state),
                }
            }
        }
    }

    /// Shows the standings at each address, with its stop. Returns the state along each edge.
    fn walk(
        &mut self,
        block: Block,
        mut state: State,
        mut show: impl FnMut(u32, Option<Stop>, &Standings),
    ) -> Vec<(Edge, State)> {
        let (function, extents) = (self.tracker.subject.function, &self.encoded.extents);
        let (code, steps) = (&function.body.code, &self.timeline.blocks[block]);
        let mut standings = self.standings(&state, |piece, binding| self.inherited(block, piece, binding));
        let (mut offset, mut is_shown) = (code.first(block).map_or(0, |first| extents[first].start), false);
        for &step in steps {
            if let Step::Inst(inst) = step
                && !extents[inst].is_empty()
            {
                if !std::mem::take(&mut is_shown) {
                    show(extents[inst].start, None, &standings);
                }
                offset = extents[inst].end;
            }
            self.step(&mut state, &mut standings, step, (block, offset));
            if let Step::Stop(_) | Step::LeadIn(_) | Step::Resume(_) = step {
                show(offset, if let Step::Stop(stop) = step { Some(stop) } else { None }, &standings);
                is_shown = true;
            }
        }
        let leave = |&edge: &Edge| {
            let (mut state, mut standings) = (state.clone(), standings.clone());
            for record in function.body.records.at(Site::On(edge)).filter(|_| is_critical(function, edge)) {
                self.step(&mut state, &mut standings, Step::Record(record), (block, offset));
            }
            self.along[edge] = Some(standings);
            (edge, state)
        };
        code.outgoing(block).iter().map(leave).collect()
    }

    fn standings(&self, state: &State, why: impl Fn(Piece, Binding) -> Loss) -> Standings {
        let standing = |(piece, binding): (Piece, Binding)| {
            (piece, self.recovery.describe(state, piece, binding).0.ok_or_else(|| why(piece, binding)))
        };
        state.pieces().filter(|entry| (self.is_wanted)(entry.0)).map(standing).collect()
    }

    /// Of the causes that the edges into a block bring, the most telling.
    fn inherited(&self, block: Block, piece: Piece, binding: Binding) -> Loss {
        let edges = self.tracker.subject.function.body.code.incoming(block).iter();
        let losses = edges.flat_map(|&edge| &self.along[edge]).filter_map(|standings| match standings.get(&piece) {
            Some(standing) => standing.clone().err(),
            None => Some(Loss::PartlyAssigned),
        });
        let vagueness = |loss: &Loss| match loss {
            Loss::Scattered { .. } | Loss::Unfound => 2,
            Loss::PartlyAssigned => 1,
            _ => 0,
        };
        losses.min_by_key(vagueness).unwrap_or(Loss::Scattered { is_one_value: binding.value.is_some() })
    }

    fn step(&self, state: &mut State, standings: &mut Standings, step: Step, point: Point) {
        let before = state.clone();
        self.tracker.step(state, step);
        *standings = self.standings(state, |piece, _| {
            let value = before.binding(Tag::piece(piece)).and_then(|binding| binding.value);
            match (step, standings.get(&piece)) {
                (Step::Record(Record::Bind(bound, value)), _) if bound == piece => {
                    value.map_or(Loss::Discarded(point.0), |value| self.missing(state, piece, value, point))
                }
                (Step::Inst(inst), Some(&Err(Loss::Missing { value, lack: Lack::Later(awaited), .. })))
                    if inst == awaited =>
                {
                    self.missing(state, piece, value, point)
                }
                (_, Some(Err(loss))) => loss.clone(),
                (Step::Inst(by), Some(Ok(was))) => {
                    let deleted = value.map(|value| self.named(&before, value));
                    let deleted = deleted.filter(|value| !self.definitions.contains_key(value));
                    Loss::Overwritten { by, was: was.clone(), deleted }
                }
                (Step::Record(Record::Assign(name, _)), Some(Ok(_))) => {
                    Loss::Missing { value: value.unwrap_or(name), culprit: name, lack: Lack::Path }
                }
                _ => Loss::Unfound,
            }
        });
    }

    /// Looks through names, to what they were last assigned.
    fn named(&self, state: &State, value: Value) -> Value {
        let bound = |&value: &Value| Some(self.tracker.canonical(state.binding(Tag::value(value))?.value?));
        successors(Some(self.tracker.canonical(value)), bound).take(DEPTH).last().unwrap_or(value)
    }

    /// Descends to the first operand that cannot be had.
    fn missing(&self, state: &State, piece: Piece, value: Value, (block, offset): Point) -> Loss {
        let function = self.tracker.subject.function;
        let may_use_entry = function.body.records.pieces[piece].inlined_at.is_none();
        let mut value = self.named(state, value);
        let mut culprit = value;
        for _ in 0..DEPTH {
            let missing = |lack| Loss::Missing { value, culprit, lack };
            if let Some(insts) = self.definitions.get(&culprit) {
                let has_run = |&inst: &InstId| match function.body.code.block_of(inst) {
                    Some(home) if home != block => self.dominators.dominates(home, block),
                    _ => self.encoded.extents[inst].end <= offset,
                };
                // The copies that define a former phi lie on several paths.
                let is_later = !insts.iter().any(has_run) && function.body.code[insts[0]].as_copy().is_none();
                return missing(if is_later { Lack::Later(insts[0]) } else { Lack::Gone });
            }
            let Some(&ir::Inst { op, ty, ref args, .. }) = function.ghosts.get(culprit) else { break };
            let last = args.last().and_then(|&last| function.ghosts.get(self.tracker.canonical(last))?.as_constant());
            match op {
                Op::Assigned => return missing(Lack::Path),
                Op::Concat | Op::Expect => {}
                _ if !can_compute(op, ty, last, self.tracker.subject.unit.arch.pointer().bits()) => {
                    return missing(Lack::Uncomputable);
                }
                _ => {}
            }
            let is_lost = |&&arg: &&Value| self.recovery.search(state, may_use_entry).expr(arg).is_none();
            let Some(&operand) = args.iter().find(is_lost) else { break };
            let is_part = op == Op::Concat && value == culprit;
            culprit = self.named(state, operand);
            value = if is_part { culprit } else { value };
        }
        Loss::Missing { value, culprit, lack: Lack::TooLong }
    }
}
