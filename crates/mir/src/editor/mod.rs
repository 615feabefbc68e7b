//! The only way in which a machine pass sees or changes a function.
//!
//! A pass reads the code and never the records, so it cannot depend on `-g`. Each edit states an intent, and keeps the
//! records true for it. An edit that `-Og` forbids has a question in `rules.rs`, and asserts that the answer was yes.

mod control;
mod packets;
#[cfg(doctest)]
mod privacy;
mod rules;
mod values;

pub use packets::Arm;

use crate::{Block, Code, Constraint, Frame, Function, Inst, InstId, Op, Place, Reg, Slot, Symbol, Value, ValueData};
use body::Body;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use ir::{Error, Ghosts, Signature, SlotData, Type, Unit};
use std::ops::{Index, IndexMut};

/// The public fields are those of the [`Function`] that no record depends on. Indexing gives an instruction, whose
/// operation and places a pass may change as long as each operand still holds the value that it names.
pub struct Editor<'a> {
    pub symbol: Symbol,
    pub signature: &'a mut Signature,
    pub values: &'a mut PrimaryMap<Value, ValueData>,
    pub slots: &'a mut PrimaryMap<Slot, SlotData>,
    pub frame: &'a mut Frame,
    pub routines: &'a mut Vec<String>,
    pub alignments: &'a mut SecondaryMap<Block, u8>,
    body: &'a mut Body<Inst>,
    ghosts: &'a mut Ghosts,
    lost_names: &'a mut Vec<(Value, Option<Value>)>,
    has_source: bool,
    is_anchored: bool,
}

impl<'a> Editor<'a> {
    pub fn new(function: &'a mut Function) -> Self {
        Editor {
            symbol: function.symbol,
            signature: &mut function.signature,
            values: &mut function.values,
            slots: &mut function.slots,
            frame: &mut function.frame,
            routines: &mut function.routines,
            alignments: &mut function.alignments,
            body: &mut function.body,
            ghosts: &mut function.ghosts,
            lost_names: &mut function.lost_names,
            has_source: function.scope.is_some(),
            is_anchored: function.is_anchored,
        }
    }

    /// The same editor for a shorter time, for a pass's state to hold.
    pub fn reborrow(&mut self) -> Editor<'_> {
        Editor {
            signature: self.signature,
            values: self.values,
            slots: self.slots,
            frame: self.frame,
            routines: self.routines,
            alignments: self.alignments,
            body: self.body,
            ghosts: self.ghosts,
            lost_names: self.lost_names,
            ..*self
        }
    }

    #[inline]
    pub fn code(&self) -> &Code {
        &self.body.code
    }

    pub fn add_value(&mut self, ty: Type, constraint: Constraint) -> Value {
        self.values.push(ValueData { ty, constraint })
    }

    /// See [`Function::copy_bytes`].
    pub fn copy_bytes(&self, to: Reg, from: Reg) -> u32 {
        crate::function::copy_bytes(self.values, to, from)
    }

    /// The number that a library function has as an operand.
    pub fn routine(&mut self, name: &str) -> u32 {
        let index = self.routines.iter().position(|known| known == name).unwrap_or(self.routines.len());
        if index == self.routines.len() {
            self.routines.push(name.to_owned());
        }
        index as u32
    }

    /// Says where in the source an error about an instruction arises.
    pub fn locate(&self, unit: &Unit, inst: &Inst, error: Error) -> Error {
        let position = inst.loc.map(|loc| self.body.records.positions[loc]);
        let source =
            position.map(|at| (String::from_utf8_lossy(&unit.source.files[at.file].name).into_owned(), at.line));
        let message = format!("in function `{}`: {}", unit.symbols[self.symbol].name, error.message);
        Error { source, message, ..error }
    }

    /// Inserts directly before `next`, as a part of its work: the source does nothing between the two.
    pub fn insert_before(&mut self, next: InstId, inst: Inst) -> InstId {
        self.body.insert_before(next, inst)
    }

    /// Inserts directly after `previous`, as a part of its work.
    pub fn insert_after(&mut self, previous: InstId, inst: Inst) -> InstId {
        self.body.insert_after(previous, inst)
    }

    /// Inserts before anything that the source does in the block.
    pub fn insert_first(&mut self, block: Block, inst: Inst) -> InstId {
        self.body.insert_first(block, inst)
    }

    /// Deletes an instruction whose results no code needs.
    pub fn erase(&mut self, id: InstId) {
        let inst = &self.body.code[id];
        assert!(!inst.has_effect(), "an instruction with an effect is erased");
        let source = match inst.as_copy() {
            Some((to, from)) if to.value != from.value => Some(from.value),
            _ => (inst.op == Op::Generic(ir::Op::Undef)).then_some(None),
        };
        if let Some(source) = source {
            self.lose_names(id, source);
        }
        self.body.remove(id);
    }

    /// Deletes an instruction whose work is done by those that were inserted before it.
    pub fn erase_expanded(&mut self, id: InstId) {
        self.body.remove(id);
    }

    /// Moves an instruction that only computes. The source's steps stay where they are.
    pub fn move_before(&mut self, id: InstId, next: InstId) {
        assert!(!self.is_observed(&self.body.code[id]), "an instruction that a debugger observes is moved");
        self.body.remove(id);
        self.body.place_before(id, next);
    }

    /// Replaces `first` and the instruction after it with one that does the work of both, and returns that. If it has
    /// an effect, the source can no longer stop between the two.
    pub fn fuse_with_next(&mut self, first: InstId, fused: Inst) -> InstId {
        let second = self.body.code.next(first).expect("an instruction follows");
        if fused.has_effect() {
            self.body.hide_stops_before(second);
        }
        let (kept, removed) = if fused.is_terminator() { (second, first) } else { (first, second) };
        self.body.code[kept] = fused;
        self.body.remove(removed);
        kept
    }

    /// Notes, for the check of allocated code, that an instruction will no longer say where its results are.
    fn lose_names(&mut self, id: InstId, source: Option<Value>) {
        let allocated = self.body.code[id].defs().filter(|def| !matches!(def.place, Place::Virtual(_)));
        self.lost_names.extend(allocated.filter_map(|def| Some((def.value?, source))));
    }
}

impl Index<InstId> for Editor<'_> {
    type Output = Inst;

    #[inline]
    fn index(&self, inst: InstId) -> &Inst {
        &self.body.code[inst]
    }
}

impl IndexMut<InstId> for Editor<'_> {
    #[inline]
    fn index_mut(&mut self, inst: InstId) -> &mut Inst {
        &mut self.body.code[inst]
    }
}
