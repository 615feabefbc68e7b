//! A function in machine IR.

use crate::{Bank, Block, Class, Inst, Reg, Register, Slot, Symbol, Units, Value};
use body::Body;
use body::source::Scope;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use ir::{Ghosts, Signature, SlotData, Type};

pub type Code = body::Code<Inst>;

/// What a virtual register may become. It narrows from a type to a bank to a class.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Constraint {
    Type,
    Bank(Bank),
    Class(Class),
}

/// A value sits in the low bits of its register. The bits above it are undefined.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct ValueData {
    pub ty: Type,
    pub constraint: Constraint,
}

/// Where a slot is, for as long as the function's body runs.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum SlotAddress {
    /// From the canonical frame address: the stack pointer before the call.
    Frame(i64),
    /// From a register, in a frame that is aligned at run time.
    Register(Register, i64),
}

#[derive(Clone, Default, PartialEq, Debug)]
pub struct Frame {
    /// Selection places the caller's arguments, and frame layout the rest. An unused slot has no address.
    pub addresses: SecondaryMap<Slot, Option<SlotAddress>>,
    /// The most bytes that any call passes on the stack, at the stack pointer.
    pub outgoing: u64,
    /// The stack pointer moves while the body runs.
    pub is_dynamic: bool,
    /// A call may return a second time, along an edge that no live range shows. No two values may then share a slot.
    pub calls_setjmp: bool,
    pub has_frame_pointer: bool,
    /// The registers that address the frame, and so may not be allocated. Selection sets them.
    pub reserved: Units,
    /// The callee-saved registers that the function writes.
    pub saved: Units,
    /// From the stack pointer after the prologue to the canonical frame address.
    pub size: u64,
}

#[derive(Clone)]
pub struct Function {
    pub symbol: Symbol,
    pub signature: Signature,
    pub body: Body<Inst>,
    /// The IR's values keep their numbers. New ones follow them.
    pub values: PrimaryMap<Value, ValueData>,
    pub slots: PrimaryMap<Slot, SlotData>,
    pub frame: Frame,
    /// The names of the library functions that legalisation and selection call.
    pub routines: Vec<String>,
    /// The base-2 logarithm of the alignment that a block asks for.
    pub alignments: SecondaryMap<Block, u8>,
    pub ghosts: Ghosts,
    pub scope: Option<Scope>,
    pub is_anchored: bool,
}

impl Function {
    pub fn add_value(&mut self, ty: Type, constraint: Constraint) -> Value {
        self.values.push(ValueData { ty, constraint })
    }

    /// How many bytes a copy moves: those of the narrower value. A copy that names none moves a whole register.
    pub fn copy_bytes(&self, to: Reg, from: Reg) -> u32 {
        let bytes = [to.value, from.value].into_iter().flatten().map(|value| self.values[value].ty.bytes());
        bytes.min().unwrap_or(u32::MAX)
    }

    pub fn routine(&mut self, name: &str) -> u32 {
        let index = self.routines.iter().position(|known| known == name).unwrap_or(self.routines.len());
        if index == self.routines.len() {
            self.routines.push(name.to_owned());
        }
        index as u32
    }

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

    /// Declares that `value` is a constant.
    pub fn equate_with_constant(&mut self, value: Value, bits: u128) {
        self.ghosts.define(value, ir::Inst::constant(self.values[value].ty, bits));
    }

    /// Declares that a new value is a constant or an address, so that a call's argument can be described.
    pub fn equate_with_leaf(&mut self, value: Value, leaf: ir::Op) {
        if self.scope.is_some() {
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
