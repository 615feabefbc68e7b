//! What is certain at one point of the code: which places hold which values and variables.
//!
//! A variable is followed on its own, not through the value that it was bound to. So it stays behind when that
//! value's definition runs again, and it survives a join at which one place holds each predecessor's value.

use crate::scopes::{Node, Scopes};
use crate::table::{self, Table};
use body::{Piece, Slot, Value};
use cranelift_entity::EntityRef;
use mir::{Machine, Place, Register, RegisterSet};
use smallvec::SmallVec;

/// Something that a place can hold: a piece, a value's latest instance, or what a name was last assigned. Values sort
/// before pieces.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tag(u32);

impl Tag {
    const FIRST_PIECE: u32 = 1 << 31;

    pub fn value(value: Value) -> Tag {
        Tag(value.as_u32())
    }

    pub fn piece(piece: Piece) -> Tag {
        Tag(Tag::FIRST_PIECE + piece.as_u32())
    }

    pub fn as_value(self) -> Option<Value> {
        (self.0 < Tag::FIRST_PIECE).then(|| Value::from_u32(self.0))
    }

    pub fn as_piece(self) -> Option<Piece> {
        self.0.checked_sub(Tag::FIRST_PIECE).map(Piece::from_u32)
    }
}

/// A register or a stack slot, packed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cell(u32);

const REGISTERS: u32 = 256;

impl Cell {
    pub fn new(place: Place) -> Cell {
        match place {
            Place::Register(register) => Cell(register.0.into()),
            Place::Stack(slot) => Cell(REGISTERS + slot.as_u32()),
            Place::Virtual(_) => unreachable!("values are tracked after allocation"),
        }
    }

    pub fn place(self) -> Place {
        match self.0.checked_sub(REGISTERS) {
            Some(slot) => Place::Stack(Slot::new(slot as usize)),
            None => Place::Register(Register(self.0 as u8)),
        }
    }
}

/// What a piece or an assigned name was last given.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub struct Binding {
    /// `None` if paths disagree, or the value now means something else.
    pub value: Option<Value>,
    /// Nothing held the value then, so its definition may be still to come.
    pub is_pending: bool,
    /// The value may be computed from an assigned name.
    pub is_derived: bool,
    /// The piece's home is behind.
    pub is_stale: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Change {
    /// The cell no longer holds the tag.
    Lost(Tag, Cell),
    /// Another cell holds it.
    Gained(Tag),
    /// It has a new binding, or none.
    Bound(Tag),
}

/// Past this many facts about registers, thousands of variables have one value. They are found through that value.
const MOST_IN_REGISTERS: usize = 512;

/// With more pieces than this in sight, a state is divided into buckets and indexed.
const FEW_PIECES: usize = 256;

pub type Tags = SmallVec<[Tag; 8]>;

/// Every step costs about as much as it changes, and not as much as the state holds.
#[derive(Clone)]
pub struct State {
    registers: Registers,
    slots: Table<Tag, Cell>,
    names: Table<Tag, Binding>,
    /// A piece that is absent has not been assigned since its scope was entered.
    pieces: Table<Tag, Binding>,
    /// A small state is quicker to scan than to index.
    index: Option<Box<Index>>,
    /// The scopes that the pieces are from, sorted.
    scopes: SmallVec<[Node; 8]>,
    /// If anyone follows the changes, those that it has yet to take.
    pub log: Option<Vec<Change>>,
}

#[derive(Clone)]
struct Index {
    by_slot: Table<Cell, Tag>,
    /// The names and pieces by the value that they are bound to. Those with a derived one are also under `None`.
    by_value: Table<Option<Value>, Tag>,
}

/// Sorted.
struct Registers(Vec<(Tag, Cell)>);

impl Clone for Registers {
    fn clone(&self) -> Self {
        Registers(table::roomy_copy(&self.0))
    }
}

impl State {
    /// `most_pieces` is about how many it will have at once. Only states that were made alike can be compared.
    pub fn new(most_pieces: usize) -> State {
        let buckets = if most_pieces < FEW_PIECES { 1 } else { (most_pieces.isqrt() / 2).next_power_of_two() };
        let index = || Box::new(Index { by_slot: Table::new(buckets), by_value: Table::new(buckets) });
        State {
            registers: Registers(Vec::new()),
            slots: Table::new(buckets),
            names: Table::new(1),
            pieces: Table::new(buckets),
            index: (buckets > 1).then(index),
            scopes: SmallVec::new(),
            log: None,
        }
    }

    pub fn cells(&self, tag: Tag) -> impl Iterator<Item = Cell> + '_ {
        table::with_key(&self.registers.0, tag).chain(self.slots.get(tag.0, tag))
    }

    /// What the registers hold from this tag on, in order.
    pub fn registers_from(&self, first: Tag) -> &[(Tag, Cell)] {
        &self.registers.0[self.registers.0.partition_point(|fact| fact.0 < first)..]
    }

    pub fn tags_in(&self, cell: Cell) -> Tags {
        let mut tags = Tags::new();
        match (cell.place(), &self.index) {
            (Place::Register(_), _) => {
                self.registers.0.iter().filter(|fact| fact.1 == cell).for_each(|fact| tags.push(fact.0))
            }
            (_, Some(index)) => tags.extend(index.by_slot.gather(cell)),
            (_, None) => self.slots.scan(&mut tags, |&held| held == cell),
        }
        tags
    }

    pub fn add(&mut self, tag: Tag, cell: Cell) {
        let registers = &mut self.registers.0;
        let is_new = match cell.place() {
            Place::Register(_) if registers.len() >= MOST_IN_REGISTERS && tag.as_piece().is_some() => false,
            Place::Register(_) => {
                let position = registers.binary_search(&(tag, cell)).err();
                position.inspect(|&position| registers.insert(position, (tag, cell))).is_some()
            }
            _ => {
                self.index.iter_mut().for_each(|index| _ = index.by_slot.insert(tag.0, (cell, tag)));
                self.slots.insert(tag.0, (tag, cell))
            }
        };
        if is_new {
            self.note(Change::Gained(tag));
        }
    }

    pub fn remove_tag(&mut self, tag: Tag) {
        while let Some(cell) = { self.cells(tag).next() } {
            self.remove(tag, cell);
        }
    }

    pub fn clear_slot(&mut self, slot: Slot) {
        let cell = Cell::new(Place::Stack(slot));
        self.tags_in(cell).into_iter().for_each(|tag| self.remove(tag, cell));
    }

    pub fn clear_registers(&mut self, units: RegisterSet, machine: &Machine) {
        let is_lost = |cell: Cell| machine.register(Register(cell.0 as u8)).units.intersects(units);
        let facts = &mut self.registers.0;
        if let Some(log) = &mut self.log {
            log.extend(facts.iter().filter(|fact| is_lost(fact.1)).map(|&(tag, cell)| Change::Lost(tag, cell)));
        }
        // Which facts go cannot be predicted, so this has no branch on it.
        let mut kept = 0;
        for at in 0..facts.len() {
            facts[kept] = facts[at];
            kept += usize::from(!is_lost(facts[at].1));
        }
        facts.truncate(kept);
    }

    pub fn binding(&self, tag: Tag) -> Option<Binding> {
        if tag.as_value().is_some() { &self.names } else { &self.pieces }.get(tag.0, tag).next()
    }

    /// The names and pieces that are bound to a value, up to a limit.
    pub fn bound_to(&self, value: Value, limit: usize) -> Tags {
        match &self.index {
            Some(index) => index.by_value.gather(Some(value)).take(limit).collect(),
            None => self.scan(|binding| binding.value == Some(value)),
        }
    }

    /// The names and pieces whose value is this name, or may be computed from any name.
    pub fn dependants(&self, name: Value) -> Tags {
        match &self.index {
            Some(index) => index.by_value.gather(None).chain(index.by_value.gather(Some(name))).collect(),
            None => self.scan(|binding| binding.is_derived || binding.value == Some(name)),
        }
    }

    /// The names and pieces whose binding a test picks.
    pub fn scan(&self, is_picked: impl Fn(&Binding) -> bool) -> Tags {
        let mut tags = Tags::new();
        self.names.scan(&mut tags, &is_picked);
        self.pieces.scan(&mut tags, &is_picked);
        tags
    }

    pub fn pieces(&self) -> impl Iterator<Item = (Piece, Binding)> + '_ {
        self.pieces.iter().filter_map(|(tag, binding)| Some((tag.as_piece()?, binding)))
    }

    /// Forgets the lowest name, if there are this many.
    pub fn make_room_for_name(&mut self, limit: usize) {
        let lowest = self.names.iter().next().filter(|_| self.names.len() >= limit);
        lowest.inspect(|&(name, _)| self.forget(name));
    }

    /// Call this before a piece of the scope first gets a binding.
    pub fn admit(&mut self, scope: Node) {
        if let Err(position) = self.scopes.binary_search(&scope) {
            self.scopes.insert(position, scope);
        }
    }

    /// Gives a tag the binding that `change` makes of its present one.
    pub fn rebind(&mut self, tag: Tag, change: impl FnOnce(Option<Binding>) -> Option<Binding>) {
        let table = if tag.as_value().is_some() { &mut self.names } else { &mut self.pieces };
        let (mut old, mut new) = (None, None);
        table.alter(tag.0, tag, |present| {
            (old, new) = (present, change(present));
            new
        });
        if old == new {
            return;
        }
        self.note(Change::Bound(tag));
        let Some(Index { by_value, .. }) = self.index.as_deref_mut() else { return };
        let keys = |binding: Option<Binding>| {
            let valued = binding.filter(|binding| binding.value.is_some());
            [valued.map(|binding| binding.value), valued.filter(|binding| binding.is_derived).map(|_| None)]
        };
        for (old, new) in keys(old).into_iter().zip(keys(new)).filter(|(old, new)| old != new) {
            old.inspect(|&key| by_value.remove(tag.0, (key, tag)));
            new.inspect(|&key| _ = by_value.insert(tag.0, (key, tag)));
        }
    }

    /// Changes a binding that exists.
    pub fn update(&mut self, tag: Tag, change: impl FnOnce(Binding) -> Binding) {
        self.rebind(tag, |old| old.map(change));
    }

    /// The tag stands for something new, which these cells hold. Its home stays as it was.
    pub fn give(&mut self, tag: Tag, cells: &[Cell], binding: Binding) {
        self.remove_tag(tag);
        cells.iter().for_each(|&cell| self.add(tag, cell));
        let is_stale = |old: Option<Binding>| old.map_or(tag.as_piece().is_some(), |old| old.is_stale);
        self.rebind(tag, |old| Some(Binding { is_stale: is_stale(old), ..binding }));
        // Even an equal binding may mean another instance of the value.
        self.note(Change::Bound(tag));
    }

    pub fn forget(&mut self, tag: Tag) {
        self.remove_tag(tag);
        self.rebind(tag, |_| None);
    }

    /// Drops the pieces that cannot be seen from a scope.
    pub fn enter(&mut self, scope: Node, scopes: &Scopes) {
        for position in (0..self.scopes.len()).rev() {
            if !scopes.contains(self.scopes[position], scope) {
                scopes.pieces[self.scopes.remove(position)].iter().for_each(|&piece| self.forget(Tag::piece(piece)));
            }
        }
    }

    /// Keeps what `other` agrees with, and tells whether that changed anything.
    pub fn meet(&mut self, other: &State) -> bool {
        let (mut changes, mut has_changed) = (SmallVec::<[Change; 16]>::new(), false);
        // A piece that has no value here loses nothing where the other path has not assigned it.
        self.compare(other, |ours| ours != ours.without_value(), |change| changes.push(change));
        if self.scopes != other.scopes {
            other.scopes.iter().for_each(|&scope| self.admit(scope));
        }
        changes.dedup();
        for change in changes {
            match change {
                Change::Lost(tag, cell) => {
                    self.remove(tag, cell);
                    has_changed = true;
                }
                Change::Gained(_) => {}
                Change::Bound(tag) => {
                    let (ours, theirs) = (self.binding(tag), other.binding(tag));
                    let met =
                        Binding::meet(ours, theirs).filter(|_| tag.as_piece().is_some() || ours.and(theirs).is_some());
                    self.rebind(tag, |_| met);
                    has_changed |= met != ours;
                }
            }
        }
        has_changed
    }

    /// Becomes another state. That, and all that happens to it afterwards, is logged.
    pub fn turn_into(&mut self, other: State) {
        let mut log = self.log.take().unwrap_or_default();
        self.compare(&other, |_| true, |change| log.push(change));
        *self = State { log: Some(log), ..other };
    }

    /// Shows what would turn this state into the other, less the loss of those pieces' bindings that do not matter.
    fn compare(&self, other: &State, matters: impl Fn(Binding) -> bool, mut show: impl FnMut(Change)) {
        let mut fact = |(tag, cell), is_ours| show(if is_ours { Change::Lost(tag, cell) } else { Change::Gained(tag) });
        table::compare(&self.registers.0, &other.registers.0, &mut fact);
        self.slots.compare(&other.slots, &mut fact);
        self.names.compare(&other.names, |(tag, _), _| show(Change::Bound(tag)));
        self.pieces.compare(&other.pieces, |(tag, binding), is_ours| {
            if !is_ours || matters(binding) {
                show(Change::Bound(tag));
            }
        });
    }

    pub fn remove(&mut self, tag: Tag, cell: Cell) {
        if let Place::Stack(_) = cell.place() {
            self.slots.remove(tag.0, (tag, cell));
            self.index.iter_mut().for_each(|index| index.by_slot.remove(tag.0, (cell, tag)));
        } else if let Ok(position) = self.registers.0.binary_search(&(tag, cell)) {
            self.registers.0.remove(position);
        }
        self.note(Change::Lost(tag, cell));
    }

    fn note(&mut self, change: Change) {
        self.log.iter_mut().for_each(|log| log.push(change));
    }
}

impl Binding {
    /// What only one path has assigned has no known value, though its home may be true.
    fn meet(ours: Option<Binding>, theirs: Option<Binding>) -> Option<Binding> {
        let is_stale = ours.iter().chain(&theirs).any(|binding| binding.is_stale);
        match ours.zip(theirs).filter(|(ours, theirs)| ours.value.is_some() && ours.value == theirs.value) {
            Some((ours, theirs)) => {
                Some(Binding { is_pending: ours.is_pending && theirs.is_pending, is_stale, ..ours })
            }
            None => ours.or(theirs).map(|_| Binding { is_stale, ..Binding::default() }),
        }
    }

    pub fn without_value(self) -> Binding {
        Binding { is_stale: self.is_stale, ..Binding::default() }
    }
}
