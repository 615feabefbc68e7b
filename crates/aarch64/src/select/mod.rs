//! Chooses AArch64 instructions for generic ones.

mod asm;
mod build;
mod calls;
mod conditions;
mod floats;
mod integers;
mod leaves;
mod memory;
mod native;
mod stack;

use crate::Aarch64;
use crate::opcode::Mnemonic::{self, *};
use crate::opcode::Size::{W, X};
use crate::opcode::{Extension, Memory, Shift};
use crate::registers::{FLOAT, GENERAL, GENERAL_BANK, QUAD};
use build::Builder;
use codegen::select::{Address, Selection, Selector};
use ir::{Binary, Conversion, Error, Op, Ordering, Type};
use mir::Operand::{self, Imm};
use mir::{Bank, Class, Inst, Traits, Value};

/// The numbers by which debuggers tell the two kinds of `brk` apart.
const TRAP: i64 = 1;
const DEBUG_TRAP: i64 = 0xf000;

impl Selection for Aarch64 {
    fn class(&self, ty: Type, bank: Option<Bank>) -> Class {
        match ty.bits() {
            _ if bank.map_or(ty.is_int(), |bank| bank == GENERAL_BANK) => GENERAL,
            ..=64 => FLOAT,
            _ => QUAD,
        }
    }

    fn select(&self, selector: &mut Selector, op: Op, inst: &Inst) -> Result<(), Error> {
        Builder(selector).select(op, inst)
    }

    fn materialise(&self, selector: &mut Selector, leaf: Op, result: Value) {
        Builder(selector).materialise(leaf, result);
    }

    fn is_addressable(&self, selector: &Selector, address: &Address, ty: Type) -> bool {
        memory::is_addressable(selector.context.unit, address, ty)
    }
}

impl Builder<'_, '_> {
    fn select(&mut self, op: Op, inst: &Inst) -> Result<(), Error> {
        let v = |index: usize| inst.operands[index].value().expect("the operand is a value");
        if inst.regs().filter_map(|reg| reg.value).any(|value| self.ty(value) == Type::F80) {
            return Err(unsupported(Type::F80));
        }
        match op {
            Op::Unary(op) => self.unary(op, v(0), v(1))?,
            Op::Binary(op) if self.ty(v(0)).is_int() => self.integer_binary(op, v(0), v(1), v(2))?,
            Op::Binary(op) => self.float_binary(op, v(0), v(1), v(2))?,
            Op::MulAdd => self.multiply_add_floats(v(0), [v(1), v(2), v(3)]),
            Op::Offset => self.integer_binary(Binary::Add, v(0), v(1), v(2))?,
            Op::Compare(_) | Op::FloatCompare(_) | Op::Overflows(_) => self.boolean(v(0)),
            Op::Convert(Conversion::Truncate | Conversion::Bitcast) => self.assign(v(0), v(1)),
            Op::Convert(Conversion::ZeroExtend) => self.extend(v(0), v(1), false),
            Op::Convert(Conversion::SignExtend) => self.extend(v(0), v(1), true),
            Op::Convert(conversion) => self.convert(conversion, v(0), v(1)),
            Op::Select => self.choose(v(0), v(1), v(2), v(3)),
            Op::FunnelLeft | Op::FunnelRight => self.rotate(op == Op::FunnelLeft, v(0), v(1), v(3)),
            Op::Native(native) => {
                let (values, results) = (Vec::from_iter((0..inst.operands.len()).map(v)), inst.defs().count());
                self.native(native, &values[..results], &values[results..])?;
            }
            Op::ThreadLocal(symbol) => self.thread_local(v(0), symbol),
            Op::Load(access) => self.load(v(0), v(1), access),
            Op::Store(access) => self.store(v(0), v(1), access),
            Op::Atomic(update, _) => self.atomic(update, v(0), v(1), v(2)),
            Op::CompareExchange(_) => self.compare_exchange(v(0), v(1), v(2), v(3)),
            Op::Fence(ordering) => self.effect(if ordering == Ordering::Acquire { LoadFence } else { Fence }, &[]),
            Op::Prefetch => {
                let memory = self.memory(self.address(v(0), Type::I64));
                self.emit(Prefetch.with_memory(X, &[], memory)).traits = Traits::EFFECT;
            }
            Op::Alloca(align) => self.alloca(v(0), v(1), align),
            Op::StackSave => self.stack_save(v(0)),
            Op::StackRestore => self.stack_restore(v(0)),
            Op::VaStart => self.va_start(v(0)),
            Op::FrameAddress(depth) => self.frame_address(v(0), depth),
            Op::ReturnAddress(depth) => self.return_address(v(0), depth),
            Op::Asm => self.asm(inst, &Aarch64)?,
            Op::DebugTrap => self.effect(Brk, &[Imm(DEBUG_TRAP)]),
            Op::Keep(..) => self.keep(op, v(0)),
            Op::Branch => self.branch(v(0)),
            Op::Switch => self.jump_table(v(0), inst),
            Op::IndirectJump => {
                let target = self.using(v(0));
                self.op(Br, X, &[target]).traits = Traits::TERMINATOR;
            }
            Op::Trap => self.op(Brk, X, &[Imm(TRAP)]).traits = Traits::TERMINATOR | Traits::CAN_FAULT,
            _ => return Err(unsupported(op)),
        }
        Ok(())
    }

    fn effect(&mut self, mnemonic: Mnemonic, operands: &[Operand]) {
        self.op(mnemonic, X, operands).traits = Traits::EFFECT;
    }

    fn keep(&mut self, op: Op, value: Value) {
        let ty = self.ty(value);
        let operands: &[Operand] = match self.constant(value) {
            Some(bits) => &[Imm(ty.truncate(bits as u128) as i64), Imm(ty.bytes().into())],
            None => &[Operand::using(self.exact_reg(value))],
        };
        self.emit(Inst::new(mir::Op::Generic(op), operands));
    }

    fn jump_table(&mut self, index: Value, inst: &Inst) {
        let (index, extension) = self.index(index);
        let table = self.derive(TableAddress, X, &[]);
        let distance = self.temp(Type::I64);
        let entry = Memory::Indexed { base: table, index, how: Extension::then_shift(extension, W as i64) };
        self.emit(LoadSignedX.with_memory(W, &[Operand::def(distance)], entry));
        let target = self.derive(Add, X, &[table, Operand::using(distance), Imm(Shift::Left.by(0))]);
        let jump = self.op(Br, X, &[target]);
        (jump.traits, jump.detail) = (Traits::TERMINATOR, inst.detail.clone());
    }
}

fn unsupported(what: impl std::fmt::Debug) -> Error {
    Error::new(format!("{what:?} is not supported on AArch64"))
}
