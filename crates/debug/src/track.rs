//! Follows values through every copy, spill and clobber of the allocated code, whether or not they are still live.

use crate::Subject;
use crate::state::{Binding, Cell, Footprint, REGISTERS, State, Tag};
use crate::timeline::{Step, Timeline, is_critical};
use body::{Block, Piece, Record, Site, Slot, Value};
use cranelift_entity::{EntitySet, SecondaryMap};
use ir::Op;
use mir::{Inst, Place, Reg, Traits};
use smallvec::SmallVec;

/// How many assigned names a state remembers. Each costs time at every instruction.
const NAME_LIMIT: usize = 96;
/// How many ghosts to look through before assuming that one reads a name.
const SEARCH_LIMIT: usize = 32;

pub struct Tracker<'a> {
    pub subject: Subject<'a>,
    timeline: &'a Timeline,
    /// The pieces that have bindings.
    pub tracked: EntitySet<Piece>,
    /// Those among them whose home is in each slot.
    pub residents: SecondaryMap<Slot, SmallVec<[Piece; 2]>>,
    overlapping: SecondaryMap<Piece, Vec<Piece>>,
    homes: EntitySet<Slot>,
    /// By register, and then none for any slot.
    units: [mir::Units; REGISTERS as usize + 1],
}

impl<'a> Tracker<'a> {
    pub fn new(subject: Subject<'a>, timeline: &'a Timeline) -> Self {
        let (body, mut tracked) = (&subject.function.body, EntitySet::new());
        let pieces = &body.records.pieces;
        for record in body.placed_records() {
            if let Record::Bind(piece, _) = record {
                tracked.insert(piece);
            }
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
            units: std::array::from_fn(|index| subject.machine.registers.get(index).map_or(0, |it| it.units)),
            residents: SecondaryMap::new(),
            overlapping: SecondaryMap::new(),
        };
        for (index, &piece) in sorted.iter().enumerate() {
            pieces[piece].home.inspect(|home| this.residents[home.slot].push(piece));
            for &other in sorted[index + 1..].iter().take_while(|&&other| pieces[piece].overlaps(&pieces[other])) {
                this.overlapping[piece].push(other);
                this.overlapping[other].push(piece);
            }
        }
        this
    }

    /// The state at the start of each reachable block.
    pub fn solve(&self) -> SecondaryMap<Block, Option<State>> {
        let (function, code) = (self.subject.function, &self.subject.function.body.code);
        let order = code.reverse_postorder();
        let (mut states, mut dirty) = (SecondaryMap::<Block, Option<State>>::new(), EntitySet::new());
        states.resize(code.block_limit());
        states[code.entry()] = Some(State::default());
        dirty.insert(code.entry());
        let mut state = State::default();
        while !dirty.is_empty() {
            for &block in order.iter().filter(|&&block| !code.outgoing(block).is_empty() || block == code.entry()) {
                if !dirty.remove(block) {
                    continue;
                }
                state.copy(states[block].as_ref().expect("a dirty block has a state"));
                self.timeline.blocks[block].iter().for_each(|&step| _ = self.step(&mut state, step));
                for &edge in code.outgoing(block) {
                    let mut records = function.body.records.at(Site::On(edge)).peekable();
                    let along = (records.peek().is_some() && is_critical(function, edge)).then(|| {
                        let mut along = state.clone();
                        records.for_each(|record| self.record(&mut along, record));
                        along
                    });
                    let (arriving, target) = (along.as_ref().unwrap_or(&state), code.target(edge));
                    let is_only_way = code.incoming(target).len() == 1;
                    let changed = match &mut states[target] {
                        Some(known) if !is_only_way => known.meet(arriving),
                        unknown => {
                            unknown.get_or_insert_default().copy(arriving);
                            true
                        }
                    };
                    if changed && !code.outgoing(target).is_empty() {
                        dirty.insert(target);
                    }
                }
            }
        }
        states
    }

    /// Applies a step, and returns the cells that it overwrote.
    pub fn step(&self, state: &mut State, step: Step) -> Footprint {
        match step {
            Step::Inst(inst) => {
                let code = &self.subject.function.body.code;
                return mir::bundle::members(code, inst).fold(0, |all, member| all | self.inst(state, &code[member]));
            }
            Step::Record(record) => self.record(state, record),
            Step::Stop(stop) => self.record(state, Record::Stop(stop)),
            Step::LeadIn(_) | Step::Resume(_) => {}
        }
        0
    }

    /// Forgets what an instruction overwrites. This is the state that a callee's debugger sees.
    pub fn clobber(&self, state: &mut State, inst: &Inst) -> Footprint {
        let machine = self.subject.machine;
        let written = inst.defs().map(|def| Cell::new(def.place).footprint(machine));
        let footprint = written.fold(Footprint::from(inst.clobbers), |all, one| all | one);
        let units = footprint as mir::Units;
        if units != 0 {
            state.clear_cells(|cell| self.units[cell.register_or_last()] & units != 0);
        }
        if footprint != units.into() {
            inst.defs().for_each(|def| state.clear_cells(|cell| cell == Cell::new(def.place)));
        }
        footprint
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

    fn inst(&self, state: &mut State, inst: &Inst) -> Footprint {
        let function = self.subject.function;
        if let mir::Op::Generic(Op::Keep(slot, offset)) = inst.op {
            return self.keep(state, inst, slot, offset);
        }
        let Some((to, from)) = inst.as_copy() else {
            let footprint = self.clobber(state, inst);
            inst.defs().for_each(|def| self.define(state, def, inst.traits.contains(Traits::REMATERIALISABLE)));
            if inst.op == mir::Op::Entry {
                self.bind_parameters(state);
            }
            return footprint;
        };
        let mut footprint = 0;
        if to.place != from.place {
            let moved = self.tags_within(state, from.place, function.copy_bytes(to, from));
            footprint = self.clobber(state, inst);
            moved.into_iter().for_each(|tag| state.add(tag, Cell::new(to.place)));
        }
        if to.value != from.value {
            self.define(state, to, false);
        } else if let Some(value) = to.value.filter(|&value| function.ghosts.get(value).is_some()) {
            state.add(Tag::value(value), Cell::new(to.place));
        }
        footprint
    }

    fn keep(&self, state: &mut State, inst: &Inst, slot: Slot, offset: u32) -> Footprint {
        for piece in self.kept_by(inst) {
            let binding = state.binding(Tag::piece(piece)).unwrap_or_default();
            state.set_binding(Tag::piece(piece), Binding { is_stale: false, ..binding });
        }
        // A pinned slot that is no variable's home holds a variable's address.
        let cell = Cell::new(Place::Stack(slot));
        if offset != 0 || self.homes.contains(slot) || !self.subject.function.slots[slot].is_pinned {
            return 0;
        }
        let bytes = |reg: Reg| reg.value.map_or(0, |value| self.subject.function.values[value].ty.bytes());
        let moved = inst.uses().next().map(|from| self.tags_within(state, from.place, bytes(from)));
        state.clear_cells(|other| other == cell);
        moved.into_iter().flatten().for_each(|tag| state.add(tag, cell));
        cell.footprint(self.subject.machine)
    }

    /// What a move of the low bytes of a place carries along.
    fn tags_within(&self, state: &State, place: Place, bytes: u32) -> SmallVec<[Tag; 8]> {
        let function = self.subject.function;
        let size = |tag: Tag| match tag.as_piece().map(|piece| &function.body.records.pieces[piece]) {
            Some(piece) if piece.indirect => self.subject.unit.arch.pointer().bytes(),
            Some(piece) => piece.size,
            None => {
                tag.as_value().and_then(|value| function.ghosts.get(value)).map_or(u32::MAX, |inst| inst.ty.bytes())
            }
        };
        state.tags_in(Cell::new(place)).filter(|&tag| size(tag) <= bytes).collect()
    }

    fn define(&self, state: &mut State, def: Reg, is_repeatable: bool) {
        let ghosts = &self.subject.function.ghosts;
        let Some(value) = def.value.filter(|&value| ghosts.get(value).is_some()) else { return };
        let cell = Cell::new(def.place);
        for value in [Some(value), ghosts.twins.get(&value).copied()].into_iter().flatten() {
            if !is_repeatable {
                state.remove_tag(Tag::value(value));
            }
            if state.bindings().iter().all(|entry| entry.1.value != Some(value)) {
                state.add(Tag::value(value), cell);
                continue;
            }
            // What was bound to an earlier instance does not follow this one.
            let is_earlier =
                |binding: &&mut Binding| binding.value == Some(value) && !binding.is_pending && !is_repeatable;
            state.bindings_mut().filter(is_earlier).for_each(|binding| binding.value = None);
            self.spread(state, value, &[cell]);
        }
    }

    /// Notes that cells hold a value, and so everything that is bound to it.
    fn spread(&self, state: &mut State, value: Value, cells: &[Cell]) {
        let mut tags = SmallVec::<[Tag; 4]>::from_slice(&[Tag::value(value)]);
        while let Some(tag) = tags.pop() {
            cells.iter().for_each(|&cell| state.add(tag, cell));
            let Some(value) = tag.as_value() else { continue };
            tags.extend(state.bindings().iter().filter(|entry| entry.1.value == Some(value)).map(|entry| entry.0));
            let bound = state.bindings_mut().filter(|binding| binding.value == Some(value));
            bound.for_each(|binding| binding.is_pending = false);
        }
    }

    /// Parameters are valid from the first instruction, though their records lie after the prologue.
    fn bind_parameters(&self, state: &mut State) {
        let function = self.subject.function;
        let is_param =
            |value| function.ghosts.get(self.canonical(value)).is_some_and(|inst| matches!(inst.op, Op::Param(_)));
        for &step in &self.timeline.blocks[function.body.code.entry()] {
            match step {
                Step::Record(record @ Record::Bind(_, Some(value))) if is_param(value) => self.record(state, record),
                Step::Record(Record::Stop(_)) | Step::Stop(_) => break,
                _ => {}
            }
        }
    }

    fn record(&self, state: &mut State, record: Record) {
        match record {
            Record::Stop(stop) => state.enter(self.timeline.scopes.of_loc[stop.loc], &self.timeline.scopes),
            Record::Bind(piece, value) => {
                self.overlapping[piece].iter().for_each(|&other| state.forget(Tag::piece(other)));
                let (cells, binding) = self.read(state, value);
                let is_stale = state.binding(Tag::piece(piece)).is_none_or(|binding| binding.is_stale);
                self.give(state, Tag::piece(piece), &cells, Binding { is_stale, ..binding });
            }
            Record::Assign(name, value) => self.assign(state, name, value),
            Record::Rejoin(name, value) => {
                let (cells, binding) = self.read(state, Some(value));
                let is_known = state.binding(Tag::value(name)).is_some_and(|known| known.value.is_some());
                if !is_known && binding.value.is_some_and(|value| !self.reads(state, value, name)) {
                    state.set_binding(Tag::value(name), binding);
                }
                if !cells.is_empty() {
                    self.spread(state, name, &cells);
                }
            }
            Record::Stale(piece) => {
                let binding = state.binding(Tag::piece(piece)).unwrap_or_default();
                state.set_binding(Tag::piece(piece), Binding { is_stale: true, ..binding });
            }
            Record::Label(..) => {}
        }
    }

    fn assign(&self, state: &mut State, name: Value, value: Option<Value>) {
        let (cells, mut binding) = self.read(state, value);
        // Whatever was bound to the name keeps its old meaning. What was computed from it is lost.
        let old = state.binding(Tag::value(name)).unwrap_or_default();
        let ghosts = &self.subject.function.ghosts;
        let detach = |binding: &mut Binding| match binding.value {
            Some(value) if value == name => *binding = Binding { is_stale: binding.is_stale, ..old },
            Some(value) if mentions(ghosts, value, name) => binding.value = None,
            _ => {}
        };
        state.bindings_mut().for_each(detach);
        detach(&mut binding);
        if state.name_count() >= NAME_LIMIT {
            state.forget(state.bindings()[0].0);
        }
        self.give(state, Tag::value(name), &cells, binding);
    }

    /// Whether describing `value` would lead to `name`, through ghosts or through other names' bindings.
    fn reads(&self, state: &State, value: Value, name: Value) -> bool {
        let bound = |&value: &Value| state.binding(Tag::value(value))?.value;
        std::iter::successors(Some(value), bound).any(|value| mentions(&self.subject.function.ghosts, value, name))
    }

    fn read(&self, state: &State, value: Option<Value>) -> (SmallVec<[Cell; 4]>, Binding) {
        let value = value.map(|value| self.canonical(value));
        let cells: SmallVec<[Cell; 4]> = value.into_iter().flat_map(|value| state.cells(Tag::value(value))).collect();
        let is_pending = value.is_some() && cells.is_empty();
        (cells, Binding { value, is_pending, is_stale: false })
    }

    fn give(&self, state: &mut State, tag: Tag, cells: &[Cell], binding: Binding) {
        state.remove_tag(tag);
        cells.iter().for_each(|&cell| state.add(tag, cell));
        state.set_binding(tag, binding);
    }
}

/// Whether `name` is part of the expression that describes `value`.
fn mentions(ghosts: &ir::Ghosts, value: Value, name: Value) -> bool {
    let mut stack = SmallVec::<[Value; 8]>::from_slice(&[value]);
    for _ in 0..SEARCH_LIMIT {
        match stack.pop() {
            None => return false,
            Some(value) if value == name => return true,
            Some(value) => {
                stack.extend(ghosts.get(value).into_iter().flat_map(|definition| definition.args.iter().copied()))
            }
        }
    }
    true
}
