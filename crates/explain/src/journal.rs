//! Notes which pass did what, by looking at each function after each pass.

use crate::Question;
use body::source::{Scope, Variable};
use body::{Block, Piece, Position, Record, Records, Site, Symbol, Value};
use cranelift_entity::{EntityRef, EntitySet};
use ir::form::{Form, Parts};
use ir::{Op, Unit};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

/// A pass's place in the pipeline, and its name.
pub(crate) type Pass = (usize, &'static str);

/// Stands for a pass where the input was already so.
pub(crate) const INPUT: Pass = (0, "input");

/// What a stop shares with all its copies.
pub(crate) type Identity = (Scope, u32);

/// A piece in terms that survive inlining: its variable, its offset, and the calls around it from the innermost.
type Lineage = (Variable, u32, Vec<Position>);

/// What befell a value that a record leads to.
#[derive(Clone, Copy, Default)]
pub(crate) struct Fate {
    /// What it was when the code last had it.
    pub op: Option<Op>,
    pub deleted_by: Option<Pass>,
    /// It was deleted only in that copies took its place, and the code still has them.
    pub is_duplicated: bool,
    /// The pass that first put its definition after a binding to it.
    pub delayed_by: Option<Pass>,
}

#[derive(Clone, Default)]
pub(crate) struct PieceHistory {
    /// The pass that gave it bindings, in place of memory.
    pub bound_by: Option<Pass>,
    /// For each block with a record that declares it unavailable, the pass that made the record.
    pub discards: BTreeMap<Block, Pass>,
    /// The values of its bindings, in the order of the code.
    bindings: Vec<Option<Value>>,
}

/// What happened to one function of the object.
#[derive(Clone, Default)]
pub(crate) struct History {
    pub values: FxHashMap<Value, Fate>,
    pub pieces: FxHashMap<Piece, PieceHistory>,
    /// The stops that it had in the input and at which a breakpoint fires, each with its position.
    pub lines: Vec<(Identity, Position)>,
    pub hidden: FxHashMap<Identity, Pass>,
    /// The stops that went with code that cannot run.
    pub removed: FxHashMap<Identity, Pass>,
    /// For each copy of a duplicated instruction, the name that stands for them all.
    originals: BTreeMap<Value, Value>,
    stops: FxHashSet<Identity>,
    piece_count: usize,
    is_begun: bool,
}

/// A function's bindings as a caller inlines them: for each, the fate of its value.
type Legacy = FxHashMap<Lineage, (PieceHistory, Vec<Fate>)>;

pub struct Journal<'a> {
    pub(crate) question: Question<'a>,
    histories: Mutex<FxHashMap<Symbol, History>>,
    legacies: Mutex<FxHashMap<Scope, Arc<Legacy>>>,
}

impl<'a> Journal<'a> {
    pub fn new(question: Question<'a>) -> Self {
        Journal { question, histories: Mutex::default(), legacies: Mutex::default() }
    }

    /// Call this after each pass. The first call for a function is taken to show the input. `may_be_inlined` holds
    /// until the function has the form in which its callers see it.
    pub fn note<F: Form>(&self, unit: &Unit, function: &F, pass: Pass, may_be_inlined: bool) {
        let Parts { symbol, body, scope: Some(scope), .. } = function.parts() else { return };
        let positions = body.records.positions.values().map(|position| position.function);
        if !positions.chain([scope]).any(|function| self.question.wants_function(&unit.source, function)) {
            return;
        }
        let known = locked(&self.histories).remove(&symbol);
        let is_own = self.question.wants_function(&unit.source, scope);
        let mut history = known.unwrap_or(History { is_begun: !is_own, ..History::default() });
        let pass = if history.is_begun { pass } else { INPUT };
        history.note_stops(function, pass);
        let fresh = history.note_bindings(function, pass);
        fresh.into_iter().for_each(|piece| _ = self.inherit(&mut history, &body.records, piece));
        history.note_copies(function);
        history.note_values(function, pass);
        history.note_deleted_copies(function, pass);
        if may_be_inlined {
            let legacy = Arc::new(history.legacy(&body.records));
            locked(&self.legacies).insert(scope, legacy);
        }
        history.is_begun = true;
        locked(&self.histories).insert(symbol, history);
    }

    pub(crate) fn into_histories(self) -> FxHashMap<Symbol, History> {
        self.histories.into_inner().expect("no holder of the lock panics")
    }

    /// A piece that has just been inlined brings its past along. Its bindings are the callee's, in the same order.
    fn inherit<Id: EntityRef>(&self, history: &mut History, records: &Records<Id>, piece: Piece) -> Option<()> {
        let (variable, offset, mut calls) = lineage(records, piece);
        let own = history.pieces.get_mut(&piece)?;
        let (past, fates) = loop {
            calls.pop()?;
            let key = (variable, offset, calls.clone());
            let legacies = locked(&self.legacies);
            let found = match calls.last() {
                Some(call) => legacies.get(&call.function).and_then(|legacy| legacy.get(&key)),
                None => legacies.values().find_map(|legacy| legacy.get(&key)),
            };
            if let Some(found) = found.filter(|found| found.1.len() == own.bindings.len()) {
                break found.clone();
            }
        };
        own.bound_by = past.bound_by;
        let mut discards = past.discards.values().copied().cycle();
        own.discards.values_mut().for_each(|pass| *pass = discards.next().unwrap_or(*pass));
        for (value, fate) in own.bindings.iter().zip(fates).filter(|pair| pair.1.deleted_by.is_some()) {
            history.values.extend(value.map(|value| (value, fate)));
        }
        Some(())
    }
}

impl History {
    fn note_stops<F: Form>(&mut self, function: &F, pass: Pass) {
        let body = function.parts().body;
        let stops =
            body.placed_records().filter_map(|record| if let Record::Stop(stop) = record { Some(stop) } else { None });
        let stops: Vec<_> = stops.filter(|stop| stop.leads).collect();
        if !self.is_begun {
            let line = |&stop: &body::Stop| (body.records.identity(stop), body.records.positions[stop.loc]);
            self.lines = stops.iter().map(line).collect();
        }
        let now = stops.into_iter().map(|stop| body.records.identity(stop)).collect();
        self.stops.difference(&now).for_each(|&stop| _ = self.removed.insert(stop, pass));
        self.stops = now;
        body.records.hidden.iter().for_each(|&stop| _ = self.hidden.entry(stop).or_insert(pass));
    }

    /// Returns the pieces that are new.
    fn note_bindings<F: Form>(&mut self, function: &F, pass: Pass) -> Vec<Piece> {
        let body = function.parts().body;
        let mut reachable = EntitySet::new();
        reachable.extend(body.code.reverse_postorder());
        let mut all = BTreeMap::<Piece, Vec<(Block, Option<Value>)>>::new();
        for block in body.code.blocks().filter(|&block| reachable.contains(block)) {
            for record in body.sites(block).flat_map(|site| body.records.at(site)) {
                if let Record::Bind(piece, value) = record {
                    all.entry(piece).or_default().push((block, value));
                }
            }
        }
        let known = std::mem::replace(&mut self.piece_count, body.records.pieces.len());
        let fresh = all.keys().copied().filter(|piece| piece.index() >= known).collect();
        for (piece, bindings) in all {
            self.pieces.entry(piece).or_default().update(&bindings, pass);
        }
        fresh
    }

    /// A value that is new, and is assigned to a name that the code computed until now, is a copy.
    fn note_copies<F: Form>(&mut self, function: &F) {
        for record in function.parts().body.placed_records() {
            if let Record::Assign(name, Some(copy)) | Record::Rejoin(name, copy) = record
                && !self.values.contains_key(&copy)
                && function.meaning(copy).is_some_and(|meaning| !meaning.op.is_leaf())
                && let Some(fate) = self.values.get_mut(&name).filter(|fate| fate.deleted_by.is_none())
            {
                fate.is_duplicated = true;
                self.originals.insert(copy, name);
            }
        }
    }

    /// Whichever pass deletes a copy is to blame for its original, and not the one that duplicated it.
    fn note_deleted_copies<F: Form>(&mut self, function: &F, pass: Pass) {
        for (&copy, original) in self.originals.iter().rev() {
            let is_replaced = function.meaning(copy).is_some_and(|meaning| meaning.op == Op::Copy);
            let is_deleted = |fate: &Fate| fate.deleted_by == Some(pass) && !fate.is_duplicated && !is_replaced;
            if self.values.get(&copy).is_some_and(is_deleted)
                && let Some(fate) = self.values.get_mut(original).filter(|fate| fate.is_duplicated)
            {
                (fate.deleted_by, fate.is_duplicated) = (Some(pass), false);
            }
        }
    }

    fn note_values<F: Form>(&mut self, function: &F, pass: Pass) {
        let Parts { body, ghosts, .. } = function.parts();
        let (code, dominators) = (&body.code, body.code.dominators());
        // Where each value is first defined, and where it is bound.
        let (mut defined, mut bound) = (FxHashMap::default(), Vec::new());
        for block in code.blocks().filter(|&block| dominators.is_reachable(block)) {
            for (index, site) in body.sites(block).enumerate() {
                bound.extend(body.records.at(site).filter_map(|record| Some((record.value()?, block, index))));
                let Site::Before(inst) = site else { continue };
                for (value, _) in function.results(inst) {
                    defined.entry(value).or_insert_with(Vec::new).push((block, index));
                    let op = function.meaning(value).map(|meaning| meaning.op).filter(|&op| op != Op::Unknown);
                    let fate = self.values.entry(value).or_default();
                    (fate.op, fate.deleted_by) = (op.or(fate.op), None);
                }
            }
        }
        let mut seen = FxHashSet::default();
        while let Some((value, block, index)) = bound.pop() {
            let fate = self.values.entry(value).or_default();
            let precedes = |&(home, at): &(Block, usize)| match home == block {
                true => at < index,
                false => dominators.dominates(home, block),
            };
            match (defined.get(&value), function.meaning(value).or(ghosts.get(value))) {
                (Some(places), _) if !places.iter().any(precedes) => _ = fate.delayed_by.get_or_insert(pass),
                // Only machine IR has instructions for these.
                (None, Some(meaning)) if meaning.op.is_leaf() && fate.op.is_none() => {}
                (None, Some(meaning)) => {
                    fate.deleted_by.get_or_insert(pass);
                    fate.op = fate.op.or(Some(meaning.op));
                    let is_followed = seen.insert(value) || meaning.op == Op::Copy;
                    bound.extend(meaning.args.iter().filter(|_| is_followed).map(|&arg| (arg, block, index)));
                }
                _ => {}
            }
        }
    }

    fn legacy<Id: EntityRef>(&self, records: &Records<Id>) -> Legacy {
        let fate = |value: &Option<Value>| value.and_then(|value| self.values.get(&value)).copied().unwrap_or_default();
        let entry = |(&piece, past): (&Piece, &PieceHistory)| {
            (lineage(records, piece), (past.clone(), past.bindings.iter().map(fate).collect()))
        };
        self.pieces.iter().map(entry).collect()
    }
}

impl PieceHistory {
    /// A pass discards a binding if it leaves fewer that have a value. Otherwise it has only moved or copied a discard.
    fn update(&mut self, bindings: &[(Block, Option<Value>)], pass: Pass) {
        let values: Vec<_> = bindings.iter().map(|binding| binding.1).collect();
        let counts = |values: &[Option<Value>]| {
            let known = values.iter().flatten().count();
            (known, values.len() - known)
        };
        let (before, after) = (counts(&self.bindings), counts(&values));
        let has_discarded = after.0 < before.0 && after.1 > before.1;
        let blocks: Vec<_> = bindings.iter().filter(|binding| binding.1.is_none()).map(|binding| binding.0).collect();
        let vanished = self.discards.iter().find(|entry| !blocks.contains(entry.0));
        let earlier = vanished.map(|entry| entry.1).or(self.discards.values().max()).filter(|_| !has_discarded);
        let author = |block| self.discards.get(&block).or(earlier).copied().unwrap_or(pass);
        self.discards = blocks.iter().map(|&block| (block, author(block))).collect();
        self.bound_by.get_or_insert(pass);
        self.bindings = values;
    }
}

fn lineage<Id: EntityRef>(records: &Records<Id>, piece: Piece) -> Lineage {
    let data = &records.pieces[piece];
    let calls = std::iter::successors(data.inlined_at, |&call| records.positions[call].inlined_at);
    (data.variable, data.offset, calls.map(|call| Position { inlined_at: None, ..records.positions[call] }).collect())
}

fn locked<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().expect("no holder of the lock panics")
}
