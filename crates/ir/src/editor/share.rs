//! Gives slots that are never live together one place in the frame.

use super::Editor;
use crate::{Editable, Inst, Op, Slot, SlotData, Value};
use body::{Home, Piece, PieceData, Record, Site};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashSet;

impl Editor<'_> {
    /// Each group lists the addresses of slots whose lifetimes are apart. The first, which is the largest, takes the
    /// place of the others.
    pub fn share_slots(&mut self, groups: &[Vec<Value>]) {
        let mut residents: SecondaryMap<Slot, Vec<Piece>> = SecondaryMap::new();
        for (piece, data) in &self.function.body.records.pieces {
            data.home.inspect(|home| residents[home.slot].push(piece));
        }
        for &address in groups.iter().flatten() {
            self.bind_when_written(address, &residents[self.slot_of(address)]);
        }
        self.move_slots(groups.iter().flat_map(|group| group[1..].iter().map(|&address| (address, group[0]))));
    }

    /// The slots of an anchored function that hold no variable, so that a debugger sees them only through pointers.
    pub fn temporaries(&self) -> EntitySet<Slot> {
        let slots = self.slots().iter().filter(|_| self.function.is_anchored);
        let is_plain = |data: &SlotData| data.editable == Editable::No && !data.is_pinned && data.fence.is_none();
        let mut temporaries = EntitySet::new();
        temporaries.extend(slots.filter(|(_, data)| is_plain(data)).map(|(slot, _)| slot));
        for home in self.function.body.records.pieces.values().filter_map(|piece| piece.home) {
            temporaries.remove(home.slot);
        }
        temporaries
    }

    /// Has the second slot of each pair of addresses stand for the first, which is no larger and no variable's home.
    pub fn move_slots(&mut self, pairs: impl Iterator<Item = (Value, Value)>) {
        let mut shared: SecondaryMap<Slot, Option<Slot>> = SecondaryMap::new();
        for (old, new) in pairs {
            let (slot, host) = (self.slot_of(old), self.slot_of(new));
            self.function.slots[host].align = self.slots()[host].align.max(self.slots()[slot].align);
            self.function.slots[host].lifetime = None;
            shared[slot] = Some(host);
            self.move_uses(old, new);
            self.function.replace_leaf(old, new);
        }
        for ghost in self.function.ghosts.values() {
            if let Some(&Inst { op: Op::Slot(slot), ty, .. }) = self.function.ghosts.get(ghost)
                && let Some(host) = shared[slot]
            {
                self.function.ghosts.define(ghost, Inst::new(Op::Slot(host), ty, &[]));
            }
        }
        self.described = None;
    }

    fn slot_of(&self, address: Value) -> Slot {
        let Op::Slot(slot) = self[address].op else { panic!("{address} is no slot") };
        slot
    }

    /// A variable is in scope before it is first written, when its slot still holds another's bytes. So it has no home.
    /// It is bound to its address at each effect that may write it, and is dropped when its scope is left.
    fn bind_when_written(&mut self, address: Value, residents: &[Piece]) {
        let sites = if residents.is_empty() { Vec::new() } else { self.writes_through(address) };
        for &piece in residents {
            let data = self.function.body.records.pieces[piece];
            let Some(Home { offset, .. }) = data.home else { continue };
            self.function.body.records.pieces[piece] = PieceData { home: None, indirect: true, ..data };
            let (ty, ghosts) = (self[address].ty, &mut self.function.ghosts);
            let start = match offset {
                0 => address,
                _ => {
                    let offset = ghosts.add(Inst::constant(ty, offset.into()));
                    ghosts.add(Inst::new(Op::Offset, ty, &[address, offset]))
                }
            };
            for &effect in &sites {
                let (record, next) = (Record::Bind(piece, Some(start)), self.following(effect));
                // A callee fills it in, and a debugger may look up from there.
                match self[effect].op {
                    Op::Call => self.function.body.records.push(Site::Before(effect), record),
                    _ => self.function.body.records.push_front(Site::Before(next), record),
                }
            }
        }
    }

    /// The effects that take the address, or one that is computed from it.
    fn writes_through(&self, address: Value) -> Vec<Value> {
        let (mut pending, mut seen, mut effects) = (vec![address], FxHashSet::default(), Vec::new());
        while let Some(pointer) = pending.pop() {
            for user in self.users(pointer).into_iter().filter(|&user| seen.insert(user)) {
                match self[user].op {
                    Op::Offset | Op::Phi | Op::Select | Op::Binary(_) => pending.push(user),
                    op if op.has_effect() && !op.is_terminator() => effects.push(user),
                    _ => {}
                }
            }
        }
        effects
    }
}
