//! What is certain at one point of the code: which places hold which values and variables.
//!
//! A variable is followed on its own, not through the value that it was bound to. So it stays behind when that
//! value's definition runs again, and it survives a join at which one place holds each predecessor's value.

use crate::scopes::{Node, Scopes};
use body::{Piece, Slot, Value};
use cranelift_entity::EntityRef;
use mir::{Machine, Place, Register};

/// Something that a place can hold: a piece, a value's latest instance, or what a name was last assigned. Values sort
/// before pieces.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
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
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cell(u32);

/// A summary of a set of cells: register units, and a hash of slots.
pub type Footprint = u128;

pub const REGISTERS: u32 = 256;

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

    /// Slots all count as the number after the registers'.
    pub fn register_or_last(self) -> usize {
        self.0.min(REGISTERS) as usize
    }

    pub fn footprint(self, machine: &Machine) -> Footprint {
        match self.place() {
            Place::Register(register) => machine.register(register).units.into(),
            _ => 1 << (64 + self.0 % 64),
        }
    }
}

/// What a piece or an assigned name was last given.
#[derive(Clone, Copy, PartialEq, Default)]
pub struct Binding {
    /// `None` if paths disagree, or the value now means something else.
    pub value: Option<Value>,
    /// Nothing held the value then, so its definition may be still to come.
    pub is_pending: bool,
    /// The piece's home is behind.
    pub is_stale: bool,
}

#[derive(Clone, Default)]
pub struct State {
    /// Sorted.
    holds: Vec<(Tag, Cell)>,
    /// Sorted. A piece that is absent has not been assigned since its scope was entered.
    bindings: Vec<(Tag, Binding)>,
    /// If known, a scope from which every piece here can be seen.
    scope: Option<Node>,
}

impl State {
    /// As `clone_from`, which a derived `Clone` would make allocate.
    pub fn copy(&mut self, other: &State) {
        self.holds.clone_from(&other.holds);
        self.bindings.clone_from(&other.bindings);
        self.scope = other.scope;
    }

    pub fn cells(&self, tag: Tag) -> impl Iterator<Item = Cell> + '_ {
        self.holds[self.span(tag)].iter().map(|fact| fact.1)
    }

    pub fn tags_in(&self, cell: Cell) -> impl Iterator<Item = Tag> + '_ {
        self.holds.iter().filter(move |fact| fact.1 == cell).map(|fact| fact.0)
    }

    pub fn add(&mut self, tag: Tag, cell: Cell) {
        if let Err(index) = self.holds.binary_search(&(tag, cell)) {
            self.holds.insert(index, (tag, cell));
        }
    }

    pub fn remove_tag(&mut self, tag: Tag) {
        let span = self.span(tag);
        if !span.is_empty() {
            self.holds.drain(span);
        }
    }

    pub fn clear_cells(&mut self, is_cleared: impl Fn(Cell) -> bool) {
        // Which facts go cannot be predicted, so this has no branch on it.
        let mut kept = 0;
        for index in 0..self.holds.len() {
            let fact = self.holds[index];
            self.holds[kept] = fact;
            kept += usize::from(!is_cleared(fact.1));
        }
        self.holds.truncate(kept);
    }

    pub fn binding(&self, tag: Tag) -> Option<Binding> {
        Some(self.bindings[self.bindings.binary_search_by_key(&tag, |entry| entry.0).ok()?].1)
    }

    /// Assigned names, then pieces.
    pub fn bindings(&self) -> &[(Tag, Binding)] {
        &self.bindings
    }

    pub fn bindings_mut(&mut self) -> impl Iterator<Item = &mut Binding> {
        self.bindings.iter_mut().map(|entry| &mut entry.1)
    }

    pub fn pieces(&self) -> impl Iterator<Item = (Piece, Binding)> + '_ {
        self.bindings[self.name_count()..].iter().filter_map(|&(tag, binding)| Some((tag.as_piece()?, binding)))
    }

    pub fn name_count(&self) -> usize {
        self.bindings.partition_point(|entry| entry.0.as_value().is_some())
    }

    pub fn set_binding(&mut self, tag: Tag, binding: Binding) {
        match self.bindings.binary_search_by_key(&tag, |entry| entry.0) {
            Ok(index) => self.bindings[index].1 = binding,
            Err(index) => {
                self.bindings.insert(index, (tag, binding));
                self.scope = None;
            }
        }
    }

    pub fn forget(&mut self, tag: Tag) {
        self.remove_tag(tag);
        self.bindings.retain(|entry| entry.0 != tag);
    }

    /// Drops the pieces that cannot be seen from a scope.
    pub fn enter(&mut self, scope: Node, scopes: &Scopes) {
        if self.scope.replace(scope) == Some(scope) {
            return;
        }
        let keep = |tag: Tag| tag.as_piece().is_none_or(|piece| scopes.contains(scopes.of_piece[piece], scope));
        let count = self.bindings.len();
        self.bindings.retain(|entry| keep(entry.0));
        if self.bindings.len() != count {
            self.holds.retain(|fact| keep(fact.0));
        }
    }

    /// Keeps what `other` agrees with, and tells whether that changed anything.
    pub fn meet(&mut self, other: &State) -> bool {
        let (count, mut theirs) = (self.holds.len(), other.holds.iter().peekable());
        self.holds.retain(|fact| {
            while theirs.next_if(|&their| their < fact).is_some() {}
            theirs.peek() == Some(&fact)
        });
        if self.bindings == other.bindings {
            return count != self.holds.len();
        }
        let mut met = Vec::with_capacity(self.bindings.len());
        // A piece that only one path has assigned has no known value, though its home may be true.
        let alone = |&(tag, binding): &(Tag, Binding)| {
            tag.as_piece().map(|_| (tag, Binding { is_stale: binding.is_stale, ..Binding::default() }))
        };
        let mut theirs = other.bindings.iter().peekable();
        for entry @ &(tag, ours) in &self.bindings {
            while let Some(their) = theirs.next_if(|their| their.0 < tag) {
                met.extend(alone(their));
            }
            match theirs.next_if(|their| their.0 == tag) {
                Some(&(_, their)) => {
                    let value = ours.value.filter(|_| ours.value == their.value);
                    let is_pending = value.is_some() && ours.is_pending && their.is_pending;
                    met.push((tag, Binding { value, is_pending, is_stale: ours.is_stale || their.is_stale }));
                }
                None => met.extend(alone(entry)),
            }
        }
        met.extend(theirs.filter_map(alone));
        let changed = count != self.holds.len() || met != self.bindings;
        (self.bindings, self.scope) = (met, None);
        changed
    }

    fn span(&self, tag: Tag) -> std::ops::Range<usize> {
        let start = self.holds.partition_point(|fact| fact.0 < tag);
        start..start + self.holds[start..].iter().take_while(|fact| fact.0 == tag).count()
    }
}
