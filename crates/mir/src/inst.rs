//! Machine instructions and their operands.

use crate::{Loc, Machine, Opcode, Place, Register, RegisterSet, Slot, Symbol, Value};
use body::{Instruction, entities};
use ir::{Detail, Flags};
use std::sync::Arc;
use thin_vec::ThinVec;

entities! {
    InstId "i";
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Op {
    /// An IR operation. Its operands are its results and then its arguments, all registers; leaves are instructions
    /// too, and a call defines all its results itself.
    ///
    /// These outlive selection: `Phi`; `Jump`; `Undef`, `Anchor` and `Unreachable`, which have no code; and `Keep`,
    /// whose operand may then be an immediate followed by its size in bytes.
    Generic(ir::Op),
    /// Definition, use. It moves the bytes of the narrower of the two values, between registers of any bank or to or
    /// from a slot, and changes no flags. When both are in one place it has no code, and stays to name the result.
    Copy,
    /// The first instruction after selection. It has no code, and defines each parameter where the caller put it.
    Entry,
    /// An anchor whose stop needs an address of its own.
    Nop,
    /// An index, with [`Detail::Cases`] for every index from 0 up: goes straight along that case's edge.
    JumpTable,
    /// The header of a [bundle](crate::bundle).
    Bundle,
    /// The target gives the operands their meaning. Definitions come first.
    Target(Opcode),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Role {
    Use,
    /// A use that must be in the same place as the definition that is this operand of the instruction.
    Tied(u8),
    /// A use after which nothing reads the register before it is written again. Bundling marks these.
    Kill,
    Def,
    /// A definition that is written before the uses are all read.
    EarlyDef,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Reg {
    /// The SSA value that is read or written. `None` for a register such as the stack pointer.
    pub value: Option<Value>,
    pub place: Place,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Operand {
    Reg(Reg),
    Imm(i64),
    /// The address of a slot, plus an offset.
    Slot(Slot, i32),
    /// The address of a symbol, plus an offset.
    Symbol(Symbol, i32),
    /// A function of the run-time library, by its index in [`Function::routines`](crate::Function::routines).
    Routine(u32),
    /// An optional part of an addressing mode that is absent.
    None,
}

bitflags::bitflags! {
    /// What shared passes need to know about a target instruction. Selection sets them.
    #[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
    pub struct Traits: u16 {
        /// Records keep their order with it, and it stays even if its results are unused.
        const EFFECT = 1;
        const READS_MEMORY = 1 << 1;
        const CAN_FAULT = 1 << 2;
        /// A call, or with `TERMINATOR` a tail call. Its first `Symbol` or `Routine` operand is the callee; if it has
        /// none, its first use is.
        const CALL = 1 << 3;
        const TERMINATOR = 1 << 4;
        /// It leaves the function, so the epilogue goes before it.
        const RETURN = 1 << 5;
        /// It has one definition and no uses, changes no flags, and may run again anywhere.
        const REMATERIALISABLE = 1 << 6;
        /// It is part of a prologue or an epilogue.
        const FRAME = 1 << 7;
        /// It may leave its results as they were, so they name no values.
        const PREDICATED = 1 << 8;
        /// It is a member of the bundle whose header comes before it.
        const BUNDLED = 1 << 9;
        /// Tail duplication made another instruction that defines the same values. A record before it means their
        /// previous run and one after it this run, so no record may cross it.
        const DUPLICATED = 1 << 10;
    }
}

#[derive(Clone, PartialEq, Debug)]
pub struct Inst {
    pub op: Op,
    pub operands: ThinVec<Operand>,
    pub traits: Traits,
    pub flags: Flags,
    /// Registers that it overwrites besides its definitions, after reading its uses.
    pub clobbers: RegisterSet,
    pub detail: Option<Arc<Detail>>,
    pub loc: Option<Loc>,
}

impl Reg {
    #[inline]
    pub fn is_def(self) -> bool {
        matches!(self.role, Role::Def | Role::EarlyDef)
    }
}

impl Operand {
    /// A value in its own virtual register.
    pub fn virtual_reg(value: Value, role: Role) -> Operand {
        Operand::Reg(Reg { value: Some(value), place: Place::Virtual(value), role })
    }

    pub fn def(value: Value) -> Operand {
        Operand::virtual_reg(value, Role::Def)
    }

    pub fn using(value: Value) -> Operand {
        Operand::virtual_reg(value, Role::Use)
    }

    /// A register that the instruction or the ABI dictates. A `Copy` close by moves the value in or out.
    pub fn fixed(value: Option<Value>, register: Register, role: Role) -> Operand {
        Operand::Reg(Reg { value, place: Place::Register(register), role })
    }

    #[inline]
    pub fn reg(self) -> Option<Reg> {
        match self {
            Operand::Reg(reg) => Some(reg),
            _ => None,
        }
    }

    #[inline]
    pub fn value(self) -> Option<Value> {
        self.reg()?.value
    }
}

impl Inst {
    pub fn new(op: Op, operands: &[Operand]) -> Inst {
        Inst {
            op,
            operands: operands.into(),
            traits: Traits::empty(),
            flags: Flags::empty(),
            clobbers: RegisterSet::EMPTY,
            detail: None,
            loc: None,
        }
    }

    pub fn with_traits(self, traits: Traits) -> Inst {
        Inst { traits, ..self }
    }

    #[inline]
    pub fn regs(&self) -> impl Iterator<Item = Reg> + '_ {
        self.operands.iter().filter_map(|operand| operand.reg())
    }

    #[inline]
    pub fn regs_mut(&mut self) -> impl Iterator<Item = &mut Reg> {
        self.operands.iter_mut().filter_map(|operand| match operand {
            Operand::Reg(reg) => Some(reg),
            _ => None,
        })
    }

    #[inline]
    pub fn defs(&self) -> impl Iterator<Item = Reg> + '_ {
        self.regs().filter(|reg| reg.is_def())
    }

    #[inline]
    pub fn uses(&self) -> impl Iterator<Item = Reg> + '_ {
        self.regs().filter(|reg| !reg.is_def())
    }

    /// A copy's destination and source.
    #[inline]
    pub fn as_copy(&self) -> Option<(Reg, Reg)> {
        let Op::Copy = self.op else { return None };
        let &[Operand::Reg(to), Operand::Reg(from), ..] = &self.operands[..] else { return None };
        Some((to, from))
    }

    #[inline]
    pub fn is_terminator(&self) -> bool {
        match self.op {
            Op::Generic(op) => op.is_terminator(),
            op => op == Op::JumpTable || self.traits.contains(Traits::TERMINATOR),
        }
    }

    /// It must run even if nothing uses its results.
    #[inline]
    pub fn has_effect(&self) -> bool {
        match self.op {
            Op::Generic(op) => op.has_effect(),
            Op::Copy => false,
            Op::Entry | Op::Nop | Op::JumpTable => true,
            Op::Target(_) | Op::Bundle => self.traits.intersects(Traits::EFFECT | Traits::CALL | Traits::TERMINATOR),
        }
    }

    /// Records keep their order with it.
    #[inline]
    pub fn is_ordered(&self) -> bool {
        self.has_effect() || self.traits.contains(Traits::DUPLICATED)
    }

    /// Whether it needs the registers that address the frame.
    pub fn names_slot(&self) -> bool {
        let is_slot = |operand: &Operand| match *operand {
            Operand::Reg(reg) => matches!(reg.place, Place::Stack(_)),
            _ => matches!(operand, Operand::Slot(..)),
        };
        matches!(self.op, Op::Generic(ir::Op::Keep(..))) || self.operands.iter().any(is_slot)
    }

    #[inline]
    pub fn is_undef(&self) -> bool {
        self.op == Op::Generic(ir::Op::Undef)
    }

    pub fn is_rematerialisable(&self) -> bool {
        self.traits.contains(Traits::REMATERIALISABLE) || self.is_undef()
    }

    #[inline]
    pub fn is_bundled(&self) -> bool {
        self.traits.contains(Traits::BUNDLED)
    }

    /// The registers that never keep their contents across it.
    pub fn surely_written(&self, machine: &Machine) -> RegisterSet {
        if self.traits.contains(Traits::PREDICATED) || (self.op == Op::Copy && self.is_empty()) {
            return RegisterSet::EMPTY;
        }
        self.defs().fold(self.clobbers, |units, reg| units | machine.units(reg.place))
    }

    /// It encodes to no bytes, whatever the layout.
    #[inline]
    pub fn is_empty(&self) -> bool {
        matches!(self.op, Op::Entry | Op::Generic(ir::Op::Undef | ir::Op::Anchor | ir::Op::Unreachable))
            || matches!(self.op, Op::Generic(op) if op.takes_exception())
            || self.as_copy().is_some_and(|(to, from)| to.place == from.place)
    }
}

impl Instruction for Inst {
    type Id = InstId;

    fn jump() -> Inst {
        Inst::new(Op::Generic(ir::Op::Jump), &[])
    }

    fn is_phi(&self) -> bool {
        matches!(self.op, Op::Generic(ir::Op::Phi))
    }

    fn remove_input(&mut self, index: usize) {
        self.operands.swap_remove(index + 1);
    }
}
