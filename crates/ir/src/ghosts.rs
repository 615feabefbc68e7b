//! Values that records name and no code computes.
//!
//! A ghost has no place. It is an expression over other values, and a record that names it means that expression
//! over the values as they are when the record runs. SSA form makes that the same as at the deleted instruction:
//! an operand cannot run again between an instruction and a point that the instruction dominates.

use crate::{Binary, Conversion, Function, Inst, Op, Value};
use body::Record;
use rustc_hash::{FxHashMap, FxHashSet};

/// In the IR a deleted instruction stays in the code's arena, and this holds only the ghosts that never were
/// instructions. In machine IR it holds the IR definition of every value that a record can lead to.
#[derive(Clone, Default)]
pub struct Ghosts {
    definitions: Vec<Inst>,
    /// Positions in `definitions`, from 1: of the code's values by number, and of the others by ghost index.
    positions: [Vec<u32>; 2],
    /// For the copy that an instruction was sunk to: the ghost that it left.
    pub twins: FxHashMap<Value, Value>,
    /// Values that the input binds before their definition.
    pub early: FxHashSet<Value>,
}

impl Ghosts {
    pub fn add(&mut self, definition: Inst) -> Value {
        let value = Value::ghost(self.positions[1].len() as u32);
        self.define(value, definition);
        value
    }

    pub fn define(&mut self, value: Value, definition: Inst) {
        let (table, index) = Ghosts::key(value);
        let positions = &mut self.positions[table];
        positions.resize(positions.len().max(index + 1), 0);
        match positions[index].checked_sub(1) {
            Some(position) => self.definitions[position as usize] = definition,
            None => {
                self.definitions.push(definition);
                positions[index] = self.definitions.len() as u32;
            }
        }
    }

    #[inline]
    pub fn get(&self, value: Value) -> Option<&Inst> {
        let (table, index) = Ghosts::key(value);
        self.definitions.get(self.positions[table].get(index)?.wrapping_sub(1) as usize)
    }

    /// The values that are defined, in order.
    pub fn values(&self) -> Vec<Value> {
        let defined =
            |table: usize| (0..).zip(&self.positions[table]).filter(|entry| *entry.1 != 0).map(|entry| entry.0);
        defined(0).map(Value::from_u32).chain(defined(1).map(Value::ghost)).collect()
    }

    fn key(value: Value) -> (usize, usize) {
        value.ghost_index().map_or((0, value.as_u32() as usize), |index| (1, index as usize))
    }
}

impl Function {
    /// The ghosts that machine IR needs: the definition of every value that a record leads to, and of the
    /// instructions from whose results one of those can be worked out backwards.
    pub fn described_ghosts(&self) -> Ghosts {
        let mut ghosts = Ghosts { early: self.ghosts.early.clone(), ..Ghosts::default() };
        for record in self.body.placed_records() {
            let name = if let Record::Assign(name, _) | Record::Rejoin(name, _) = record { Some(name) } else { None };
            record.value().into_iter().chain(name).for_each(|value| self.copy_definitions(value, &mut ghosts));
        }
        if self.scope.is_none() {
            return ghosts;
        }
        for value in self.body.code.all_insts() {
            let inst = &self.body.code[value];
            if inst.op == Op::Call {
                // The callee's parameters may be described by what this call passes.
                inst.args.iter().for_each(|&arg| self.copy_definitions(arg, &mut ghosts));
            }
            let twin = self.ghosts.twins.get(&value).filter(|&&ghost| ghosts.get(ghost).is_some());
            ghosts.twins.extend(twin.map(|&ghost| (value, ghost)));
            if twin.is_some() || (inst.is_invertible() && inst.args.iter().any(|&arg| self.is_wanted(arg, &ghosts))) {
                self.copy_definitions(value, &mut ghosts);
            }
        }
        ghosts
    }

    fn is_wanted(&self, value: Value, ghosts: &Ghosts) -> bool {
        let op = self.definition(value).op;
        (!op.is_leaf() || matches!(op, Op::Param(_))) && ghosts.get(value).is_some()
    }

    fn copy_definitions(&self, value: Value, ghosts: &mut Ghosts) {
        let mut stack = smallvec::SmallVec::<[Value; 8]>::from_slice(&[value]);
        while let Some(value) = stack.pop() {
            if ghosts.get(value).is_none() {
                let Inst { op, ty, ref args, .. } = *self.definition(value);
                let is_known =
                    (op.is_pure() && !matches!(op, Op::Shuffle | Op::Native(_))) || op.is_leaf() || op == Op::Assigned;
                let definition = if is_known { Inst::new(op, ty, args) } else { Inst::new(Op::Unknown, ty, &[]) };
                stack.extend_from_slice(&definition.args);
                ghosts.define(value, definition);
            }
        }
    }
}

impl Inst {
    /// Any one argument can be computed from the result and the other arguments.
    pub fn is_invertible(&self) -> bool {
        use {Binary::*, Conversion::*};
        self.ty.is_int()
            && matches!(self.op, Op::Binary(Add | Sub | Xor) | Op::Offset | Op::Convert(ZeroExtend | SignExtend))
    }
}
