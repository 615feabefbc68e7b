//! Orders moves that must seem to happen at once.

use super::slots;
use crate::registers::{copy, rematerialised};
use mir::{Editor, Inst, Machine, Place, Register, RegisterSet, Slot, Value};
use rustc_hash::FxHashMap;
use std::rc::Rc;

#[derive(Clone)]
pub enum Source {
    Place(Place),
    Constant(Rc<Inst>),
}

#[derive(Clone)]
pub struct Move {
    pub to: Place,
    pub from: Source,
    /// A value as wide as what is moved.
    pub carrier: Value,
}

impl Move {
    pub fn inst(&self) -> Inst {
        match &self.from {
            Source::Place(from) => copy((Some(self.carrier), self.to), (Some(self.carrier), *from)),
            Source::Constant(constant) => rematerialised(constant, self.to),
        }
    }

    fn source_register(&self) -> Option<Register> {
        match self.from {
            Source::Place(Place::Register(register)) => Some(register),
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct Sequencer {
    /// Slots that break cycles, by the register that is set aside and its carrier.
    scratch: FxHashMap<(Register, Value), Slot>,
}

impl Sequencer {
    /// No move goes from a slot to a slot, and no slot is both read and written.
    pub fn order(&mut self, function: &mut Editor, machine: &Machine, mut moves: Vec<Move>) -> Vec<Inst> {
        let units = |register| machine.register(register).units;
        // Stores free their registers, and loads hold up nothing.
        moves.sort_by_key(|it| (matches!(it.to, Place::Register(_)), it.source_register().is_none()));
        let mut insts = Vec::with_capacity(moves.len());
        while !moves.is_empty() {
            let read = moves.iter().filter_map(Move::source_register).map(units).collect::<RegisterSet>();
            let is_ready = |it: &Move| !matches!(it.to, Place::Register(register) if units(register).intersects(read));
            if let Some(ready) = moves.iter().position(is_ready) {
                insts.push(moves.remove(ready).inst());
            } else {
                let blocked = moves.iter_mut().find(|it| it.source_register().is_some()).expect("a register is read");
                let (register, carrier) = (blocked.source_register().expect("it was found so"), blocked.carrier);
                let ty = function.values[carrier].ty;
                let slot = *self.scratch.entry((register, carrier)).or_insert_with(|| slots::add(function, ty));
                insts.push(Move { to: Place::Stack(slot), ..blocked.clone() }.inst());
                blocked.from = Source::Place(Place::Stack(slot));
            }
        }
        insts
    }
}
