//! Declarations of what a value equals, by which a debugger can compute one that the code no longer does.

use super::Editor;
use crate::{Slot, Value};
use ir::Type;

impl Editor<'_> {
    /// Declares that the code no longer computes `value`, but its `parts`, lowest first: each a value, and the type
    /// of the bits that it gives. With one part, that is just an equal value.
    ///
    /// Deleting a definition or widening its register needs no declaration.
    pub fn split_value(&mut self, value: Value, parts: &[(Value, Type)]) {
        let Some(ty) = self.ghosts.get(value).map(|definition| definition.ty) else { return };
        let describe = |&(part, given): &(Value, Type)| {
            let held = self.ghosts.get(part).map(|definition| definition.ty).unwrap_or_else(|| {
                self.ghosts.define(part, ir::Inst::new(ir::Op::Unknown, self.values[part].ty, &[]));
                self.values[part].ty
            });
            let truncation = ir::Inst::new(ir::Op::Convert(ir::Conversion::Truncate), given, &[part]);
            if held.bits() > given.bits() { self.ghosts.add(truncation) } else { part }
        };
        let parts: ir::Args = parts.iter().filter(|part| part.1 != Type::Void).map(describe).collect();
        let op = if parts.len() == 1 { ir::Op::Copy } else { ir::Op::Concat };
        self.ghosts.define(value, ir::Inst::new(op, ty, &parts));
    }

    /// Declares that the code no longer computes `value`, and that no debugger could be told what does.
    pub fn hide_value(&mut self, value: Value) {
        if let Some(ty) = self.ghosts.get(value).map(|definition| definition.ty) {
            self.ghosts.define(value, ir::Inst::new(ir::Op::Unknown, ty, &[]));
        }
    }

    /// Declares that `value` is a constant.
    pub fn equate_with_constant(&mut self, value: Value, bits: u128) {
        self.ghosts.define(value, ir::Inst::constant(self.values[value].ty, bits));
    }

    /// Declares that a new value is a constant or an address, so that a call's argument can be described.
    pub fn equate_with_leaf(&mut self, value: Value, leaf: ir::Op) {
        if self.has_source && self.values[value].ty.bits() <= 128 {
            self.ghosts.define(value, ir::Inst::new(leaf, self.values[value].ty, &[]));
        }
    }

    /// Declares that `value` is the address of a slot.
    pub fn equate_with_slot(&mut self, value: Value, slot: Slot) {
        if self.ghosts.get(value).is_some() {
            self.ghosts.define(value, ir::Inst::new(ir::Op::Slot(slot), self.values[value].ty, &[]));
        }
    }
}
