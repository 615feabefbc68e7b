//! Values that records name and no code computes.
//!
//! A ghost has no place. It is an expression over other values, and a record that names it means that expression
//! over the values as they are when the record runs. SSA form makes that the same as at the deleted instruction:
//! an operand cannot run again between an instruction and a point that the instruction dominates.

use crate::{Inst, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// In the IR a deleted instruction stays in the code's arena, and this holds only the ghosts that never were
/// instructions. In machine IR it holds the IR definition of every value that a record can lead to.
#[derive(Clone, Default)]
pub struct Ghosts {
    definitions: FxHashMap<Value, Inst>,
    count: u32,
    /// For an instruction that was sunk: the copy that computes it later.
    pub twins: FxHashMap<Value, Value>,
    /// Values that the input binds before their definition.
    pub early: FxHashSet<Value>,
}

impl Ghosts {
    pub fn add(&mut self, definition: Inst) -> Value {
        let value = Value::ghost(self.count);
        self.define(value, definition);
        value
    }

    pub fn define(&mut self, value: Value, definition: Inst) {
        self.count = self.count.max(value.ghost_index().map_or(0, |index| index + 1));
        self.definitions.insert(value, definition);
    }

    pub fn get(&self, value: Value) -> Option<&Inst> {
        self.definitions.get(&value)
    }

    /// The values that are defined, in order.
    pub fn values(&self) -> Vec<Value> {
        let mut values: Vec<Value> = self.definitions.keys().copied().collect();
        values.sort_unstable();
        values
    }
}
