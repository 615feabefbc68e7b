//! A function in machine IR.

use crate::{Bank, Block, Class, Inst, Reg, Register, RegisterSet, Slot, Symbol, Value};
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
    /// The virtual registers that stand for variables of the source, each with the variable's slot.
    pub homes: SecondaryMap<Value, Option<Slot>>,
    /// The most bytes that any call passes on the stack, at the stack pointer.
    pub outgoing: u64,
    /// The stack pointer moves while the body runs.
    pub is_dynamic: bool,
    /// A call may return a second time, along an edge that no live range shows. No two values may then share a slot.
    pub calls_setjmp: bool,
    pub has_frame_pointer: bool,
    /// The registers that address the frame, and so may not be allocated. Selection sets them.
    pub reserved: RegisterSet,
    /// The callee-saved registers that the function writes.
    pub saved: RegisterSet,
    /// From the stack pointer after the prologue to the canonical frame address.
    pub size: u64,
    /// The types that its handlers name, sorted. Their selectors count from 1.
    pub caught_types: Vec<Symbol>,
}

/// A pass gets an [`Editor`](crate::Editor) of it, and never the function itself.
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
    /// Values in allocated code that have lost the instruction which named them on some path, each with the value that
    /// it was a copy of there, if that is known. Only [`check_allocation`](crate::check_allocation) reads this.
    pub lost_names: Vec<(Value, Option<Value>)>,
}

impl Function {
    /// A function with no blocks.
    pub fn new(symbol: Symbol, signature: Signature) -> Function {
        Function {
            symbol,
            signature,
            body: Body::default(),
            values: PrimaryMap::new(),
            slots: PrimaryMap::new(),
            frame: Frame::default(),
            routines: Vec::new(),
            alignments: SecondaryMap::new(),
            ghosts: Ghosts::default(),
            scope: None,
            is_anchored: false,
            lost_names: Vec::new(),
        }
    }

    pub fn add_value(&mut self, ty: Type, constraint: Constraint) -> Value {
        self.values.push(ValueData { ty, constraint })
    }

    /// How many bytes a copy moves: those of the narrower value. A copy that names none moves a whole register.
    pub fn copy_bytes(&self, to: Reg, from: Reg) -> u32 {
        copy_bytes(&self.values, to, from)
    }
}

pub(crate) fn copy_bytes(values: &PrimaryMap<Value, ValueData>, to: Reg, from: Reg) -> u32 {
    let bytes = [to.value, from.value].into_iter().flatten().map(|value| values[value].ty.bytes());
    bytes.min().unwrap_or(u32::MAX)
}
