//! Follows values through every copy, spill and clobber of the allocated code, whether or not they are still live.

use crate::Subject;
use crate::edits::Variables;
use crate::state::{Binding, Cell, State, Tag, Tags};
use crate::timeline::{Step, Timeline};
use body::{Loc, Piece, Record, Slot, Value};
use cranelift_entity::{EntitySet, SecondaryMap};
use ir::Op;
use mir::{Inst, Place, Reg, Traits};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// How many assigned names a state remembers. Each costs time at every block.
const NAME_LIMIT: usize = 96;
/// How many ghosts to look through before assuming that one reads a name.
const SEARCH_LIMIT: usize = 32;
/// A constant may be computed again at each use. Of the variables that have it, this many are then found there too.
const SHARER_LIMIT: usize = 64;

pub struct Tracker<'a> {
    pub subject: Subject<'a>,
    pub timeline: &'a Timeline,
    /// The pieces that have bindings.
    pub tracked: EntitySet<Piece>,
    /// Those among them whose home is in each slot.
    pub residents: SecondaryMap<Slot, SmallVec<[Piece; 2]>>,
    pub variables: Variables,
    overlapping: SecondaryMap<Piece, Vec<Piece>>,
    homes: EntitySet<Slot>,
    /// The values that records name, and that may be computed from an assigned name.
    derived: FxHashSet<Value>,
    empty: State,
}

impl<'a> Tracker<'a> {
    pub fn new(subject: Subject<'a>, timeline: &'a Timeline) -> Self {
        let (body, mut tracked) = (&subject.function.body, EntitySet::new());
        let pieces = &body.records.pieces;
        let (mut names, mut visible) = (FxHashSet::default(), SecondaryMap::<_, usize>::new());
        for record in timeline.records(subject.function) {
            match record {
                Record::Bind(piece, _) => {
                    visible[timeline.scopes.of_piece[piece]] += usize::from(tracked.insert(piece))
                }
                Record::Assign(name, _) => _ = names.insert(name),
                _ => {}
            }
        }
        for (node, data) in &timeline.scopes.nodes {
            data.parent.inspect(|&parent| visible[node] += visible[parent]);
        }
        let mut homes = EntitySet::new();
        homes.extend(pieces.values().filter_map(|piece| Some(piece.home?.slot)));
        let mut sorted: Vec<Piece> = pieces.keys().filter(|&piece| tracked.contains(piece)).collect();
        sorted.sort_by_key(|&piece| (pieces[piece].variable, pieces[piece].inlined_at, pieces[piece].offset));
        let mut this = Tracker {
            subject,
            timeline,
            tracked,
            homes,
            residents: SecondaryMap::new(),
            variables: Variables::default(),
            overlapping: SecondaryMap::new(),
            derived: FxHashSet::default(),
            empty: State::new(visible.values().copied().max().unwrap_or(0)),
        };
        if !names.is_empty() {
            let ghosts = &subject.function.ghosts;
            let is_name = |value| names.contains(&value);
            let named = timeline.records(subject.function).filter_map(|record| Some(this.canonical(record.value()?)));
            this.derived = named.filter(|&value| mentions(ghosts, value, |it| it != value && is_name(it))).collect();
        }
        for (index, &piece) in sorted.iter().enumerate() {
            pieces[piece].home.inspect(|home| this.residents[home.slot].push(piece));
            for &other in sorted[index + 1..].iter().take_while(|&&other| pieces[piece].overlaps(&pieces[other])) {
                this.overlapping[piece].push(other);
                this.overlapping[other].push(piece);
            }
        }
        this.variables = Variables::new(subject.function, &this.residents);
        this
    }

    /// The state in which nothing is known.
    pub fn empty(&self) -> State {
        self.empty.clone()
    }

    pub fn step(&self, state: &mut State, step: Step) {
        match step {
            Step::Inst(inst) => {
                let code = &self.subject.function.body.code;
                mir::bundle::members(code, inst).for_each(|member| self.inst(state, &code[member]));
                if code[inst].traits.contains(Traits::CALL) {
                    self.variables.allow_edits(state, None);
                }
            }
            Step::Record(record) => self.record(state, record),
            Step::Stop(stop) => self.record(state, Record::Stop(stop)),
            Step::Resume(_) => self.variables.allow_edits(state, None),
            // `break FUNCTION` stops here, so it is as open to edits as the stop after it.
            Step::LeadIn(loc) if self.subject.function.is_anchored => self.arrive(state, loc),
            Step::LeadIn(_) => {}
        }
    }

    /// Leaves the state that a debugger sees while the callee runs.
    pub fn enter_call(&self, state: &mut State, call: &Inst) {
        self.clobber(state, call);
        self.variables.allow_edits(state, None);
    }

    /// Forgets what an instruction overwrites.
    fn clobber(&self, state: &mut State, inst: &Inst) {
        let (machine, mut units) = (self.subject.machine, inst.clobbers);
        for def in inst.defs() {
            units |= machine.units(def.place);
            if let Place::Stack(slot) = def.place {
                state.clear_slot(slot);
            }
        }
        if !units.is_empty() {
            state.clear_registers(units, machine);
        }
    }

    /// The tracked pieces that a `keep` writes.
    pub fn kept_by(&self, inst: &Inst) -> impl Iterator<Item = Piece> + use<'_> {
        let keep = if let mir::Op::Generic(Op::Keep(slot, offset)) = inst.op { Some((slot, offset)) } else { None };
        keep.into_iter().flat_map(move |(slot, offset)| {
            self.residents[slot].iter().copied().filter(move |&piece| {
                let data = &self.subject.function.body.records.pieces[piece];
                data.home.is_some_and(|home| offset.wrapping_sub(home.offset) < data.size)
            })
        })
    }

    /// Looks through values that were replaced by equal ones.
    pub fn canonical(&self, mut value: Value) -> Value {
        while let Some(ir::Inst { op: Op::Copy, args, .. }) = self.subject.function.ghosts.get(value) {
            value = args[0];
        }
        value
    }

    fn inst(&self, state: &mut State, inst: &Inst) {
        let function = self.subject.function;
        match inst.op {
            mir::Op::Generic(Op::Keep(slot, offset)) => return self.keep(state, inst, slot, offset),
            mir::Op::Generic(Op::Anchor | Op::Jump) => return,
            _ => {}
        }
        if inst.traits.contains(Traits::DUPLICATED) {
            inst.defs().filter_map(|def| def.value).for_each(|value| self.outdate(state, value));
        }
        let Some((to, from)) = inst.as_copy() else {
            self.clobber(state, inst);
            inst.defs().for_each(|def| self.define(state, def, inst.traits.contains(Traits::REMATERIALISABLE)));
            if let mir::Op::Entry = inst.op {
                self.bind_parameters(state);
            }
            return;
        };
        if let Some(slot) = self.as_home(to.place) {
            return self.residents[slot].iter().for_each(|&piece| self.set_stale(state, piece, false));
        }
        if to.place != from.place {
            let moved = self.tags_within(state, from.place, function.copy_bytes(to, from));
            self.clobber(state, inst);
            moved.into_iter().for_each(|tag| state.add(tag, Cell::new(to.place)));
        }
        if to.value != from.value {
            self.define(state, to, false);
        } else if let Some(value) = to.value.filter(|&value| function.ghosts.get(value).is_some()) {
            state.add(Tag::value(value), Cell::new(to.place));
        }
        // What is computed from a read may then lead back to the variable, once its register has another use.
        if let Some(piece) = from.value.and_then(|variable| self.variables.piece(variable)) {
            let value = to.value.filter(|&value| function.ghosts.get(value).is_some());
            state.update(Tag::piece(piece), |binding| Binding { value: value.or(binding.value), ..binding });
        }
    }

    /// The slot of a spilled variable. A debugger may write it, so nothing else is ever found there.
    fn as_home(&self, place: Place) -> Option<Slot> {
        let Place::Stack(slot) = place else { return None };
        self.homes.contains(slot).then_some(slot)
    }

    /// Drops what is computed from a value that is about to be defined again. With a single definition there is no
    /// need: a loop leads back to it, and its head has met a path without those bindings.
    fn outdate(&self, state: &mut State, value: Value) {
        let ghosts = &self.subject.function.ghosts;
        let is_renewed = |other: Value| other == value || ghosts.twins.get(&value) == Some(&other);
        let is_computed = |bound: Value| !is_renewed(bound) && mentions(ghosts, bound, is_renewed);
        for tag in state.scan(|binding| binding.value.is_some_and(is_computed)) {
            state.update(tag, Binding::without_value);
        }
    }

    fn keep(&self, state: &mut State, inst: &Inst, slot: Slot, offset: u32) {
        for piece in self.kept_by(inst) {
            self.variables.retire(state, piece);
            self.set_stale(state, piece, false);
        }
        // A pinned slot that is no variable's home holds a variable's address.
        if offset != 0 || self.homes.contains(slot) || !self.subject.function.slots[slot].is_pinned {
            return;
        }
        let bytes = |reg: Reg| reg.value.map_or(0, |value| self.subject.function.values[value].ty.bytes());
        let moved = inst.uses().next().map(|from| self.tags_within(state, from.place, bytes(from)));
        state.clear_slot(slot);
        moved.into_iter().flatten().for_each(|tag| state.add(tag, Cell::new(Place::Stack(slot))));
    }

    fn set_stale(&self, state: &mut State, piece: Piece, is_stale: bool) {
        state.admit(self.timeline.scopes.of_piece[piece]);
        state.rebind(Tag::piece(piece), |old| Some(Binding { is_stale, ..old.unwrap_or_default() }));
    }

    /// What a move of the low bytes of a place carries along.
    fn tags_within(&self, state: &State, place: Place, bytes: u32) -> Tags {
        let function = self.subject.function;
        let size = |tag: Tag| match tag.as_piece().map(|piece| &function.body.records.pieces[piece]) {
            Some(piece) if piece.indirect => self.subject.unit.arch.pointer().bytes(),
            Some(piece) => piece.size,
            None => {
                tag.as_value().and_then(|value| function.ghosts.get(value)).map_or(u32::MAX, |inst| inst.ty.bytes())
            }
        };
        let mut tags = state.tags_in(Cell::new(place));
        tags.retain(|tag| size(*tag) <= bytes);
        tags
    }

    fn define(&self, state: &mut State, def: Reg, is_repeatable: bool) {
        if let Some((variable, piece)) = def.value.and_then(|value| Some((value, self.variables.piece(value)?))) {
            state.add(Tag::value(variable), Cell::new(def.place));
            return self.set_stale(state, piece, true);
        }
        let ghosts = &self.subject.function.ghosts;
        let is_found = |&value: &Value| ghosts.get(value).is_some() && self.as_home(def.place).is_none();
        let Some(value) = def.value.filter(is_found) else { return };
        let cell = Cell::new(def.place);
        for value in [Some(value), ghosts.twins.get(&value).copied()].into_iter().flatten() {
            let mut bound = state.bound_to(value, if is_repeatable { SHARER_LIMIT } else { usize::MAX });
            if !is_repeatable {
                state.remove_tag(Tag::value(value));
                // What was bound to an earlier instance does not follow this one.
                bound.retain(|&mut tag| {
                    let is_pending = state.binding(tag).is_some_and(|binding| binding.is_pending);
                    state.update(tag, |binding| if is_pending { binding } else { binding.without_value() });
                    is_pending
                });
            }
            self.spread(state, value, bound, &[cell]);
        }
    }

    /// Notes that cells hold a value, and so the tags that are bound to it, and those that are bound to these.
    fn spread(&self, state: &mut State, value: Value, mut bound: Tags, cells: &[Cell]) {
        cells.iter().for_each(|&cell| state.add(Tag::value(value), cell));
        while let Some(tag) = bound.pop() {
            cells.iter().for_each(|&cell| state.add(tag, cell));
            state.update(tag, |binding| Binding { is_pending: false, ..binding });
            tag.as_value().inspect(|&name| bound.extend(state.bound_to(name, usize::MAX)));
        }
    }

    /// Parameters are valid from the first instruction, though their records lie after the prologue.
    fn bind_parameters(&self, state: &mut State) {
        let function = self.subject.function;
        // The variables of a resumed coroutine are at offsets from its only parameter.
        let definition = |value| function.ghosts.get(self.canonical(value));
        let is_param = |value| {
            let base = definition(value).filter(|inst| inst.op == Op::Offset).map_or(value, |inst| inst.args[0]);
            definition(base).is_some_and(|inst| matches!(inst.op, Op::Param(_)))
        };
        for &step in &self.timeline.blocks[function.body.code.entry()] {
            match step {
                Step::Record(record @ Record::Bind(_, Some(value))) if is_param(value) => self.record(state, record),
                Step::Record(Record::Stop(_)) | Step::Stop(_) => break,
                _ => {}
            }
        }
    }

    fn arrive(&self, state: &mut State, loc: Loc) {
        let (scopes, scope) = (&self.timeline.scopes, self.timeline.scopes.of_loc[loc]);
        state.enter(scope, scopes);
        self.variables.allow_edits(state, Some((scopes, scope)));
    }

    fn record(&self, state: &mut State, record: Record) {
        match record {
            Record::Stop(stop) => self.arrive(state, stop.loc),
            Record::Bind(piece, value) => {
                self.overlapping[piece].iter().for_each(|&other| state.forget(Tag::piece(other)));
                let (cells, binding) = self.read(state, value);
                state.admit(self.timeline.scopes.of_piece[piece]);
                state.give(Tag::piece(piece), &cells, binding);
            }
            Record::Assign(name, value) => self.assign(state, name, value),
            Record::Rejoin(name, value) => {
                let (cells, binding) = self.read(state, Some(value));
                let is_known = state.binding(Tag::value(name)).is_some_and(|known| known.value.is_some());
                if !is_known && binding.value.is_some_and(|value| !self.reads(state, value, name)) {
                    state.make_room_for_name(NAME_LIMIT);
                    state.rebind(Tag::value(name), |_| Some(binding));
                }
                if !cells.is_empty() {
                    self.spread(state, name, state.bound_to(name, usize::MAX), &cells);
                }
            }
            Record::Stale(piece) => {
                self.variables.retire(state, piece);
                self.set_stale(state, piece, true);
            }
            Record::Label(..) | Record::Fault(_) => {}
        }
    }

    fn assign(&self, state: &mut State, name: Value, value: Option<Value>) {
        let (cells, binding) = self.read(state, value);
        // Whatever was bound to the name keeps its old meaning. What was computed from it is lost.
        let old = state.binding(Tag::value(name)).unwrap_or_default();
        let ghosts = &self.subject.function.ghosts;
        let detach = |binding: Binding| match binding.value {
            Some(value) if value == name => Binding { is_stale: binding.is_stale, ..old },
            Some(value) if binding.is_derived && mentions(ghosts, value, |it| it == name) => binding.without_value(),
            _ => binding,
        };
        state.dependants(name).into_iter().for_each(|tag| state.update(tag, detach));
        state.make_room_for_name(NAME_LIMIT);
        state.give(Tag::value(name), &cells, detach(binding));
    }

    /// Whether describing `value` would lead to `name`, through ghosts or through other names' bindings.
    fn reads(&self, state: &State, value: Value, name: Value) -> bool {
        let bound = |&value: &Value| state.binding(Tag::value(value))?.value;
        std::iter::successors(Some(value), bound)
            .any(|value| mentions(&self.subject.function.ghosts, value, |it| it == name))
    }

    fn read(&self, state: &State, value: Option<Value>) -> (SmallVec<[Cell; 4]>, Binding) {
        let value = value.map(|value| self.canonical(value));
        let mut cells = SmallVec::new();
        value.inspect(|&value| state.cells(Tag::value(value)).for_each(|cell| cells.push(cell)));
        let is_pending = value.is_some() && cells.is_empty();
        let is_derived = value.is_some_and(|value| self.derived.contains(&value));
        (cells, Binding { value, is_pending, is_derived, is_stale: false })
    }
}

/// Whether a name may be part of the expression that describes `value`.
fn mentions(ghosts: &ir::Ghosts, value: Value, is_name: impl Fn(Value) -> bool) -> bool {
    let mut stack = SmallVec::<[Value; 8]>::from_slice(&[value]);
    for _ in 0..SEARCH_LIMIT {
        match stack.pop() {
            None => return false,
            Some(value) if is_name(value) => return true,
            Some(value) => {
                stack.extend(ghosts.get(value).into_iter().flat_map(|definition| definition.args.iter().copied()))
            }
        }
    }
    true
}
