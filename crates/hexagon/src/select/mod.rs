//! Chooses Hexagon instructions for generic ones.

mod asm;
mod build;
mod calls;
mod conditions;
mod floats;
mod integers;
mod leaves;
mod memory;
mod pairs;
mod stack;

use crate::Hexagon;
use crate::opcode::Mnemonic::*;
use crate::opcode::Width;
use crate::registers::{PAIR, WORD};
use build::Builder;
use codegen::select::{Address, Selection, Selector};
use ir::{Binary, Conversion, Error, Op, Type};
use mir::Operand::{self, Imm};
use mir::{Bank, Class, Inst, Traits, Value};

impl Selection for Hexagon {
    fn class(&self, ty: Type, _: Option<Bank>) -> Class {
        if ty.bits() > 32 { PAIR } else { WORD }
    }

    fn select(&self, selector: &mut Selector, op: Op, inst: &Inst) -> Result<(), Error> {
        Builder(selector).select(op, inst)
    }

    fn materialise(&self, selector: &mut Selector, leaf: Op, result: Value) {
        Builder(selector).materialise(leaf, result);
    }

    fn is_addressable(&self, selector: &Selector, address: &Address, _: Type) -> bool {
        memory::is_addressable(selector.context.unit, address)
    }
}

impl Builder<'_, '_> {
    fn select(&mut self, op: Op, inst: &Inst) -> Result<(), Error> {
        let v = |index: usize| inst.operands[index].value().expect("the operand is a value");
        if let Some(ty) = inst.regs().filter_map(|reg| Some(self.ty(reg.value?))).find(|ty| ty.bits() > 64) {
            return Err(unsupported(ty));
        }
        match op {
            Op::Unary(op) if self.is_pair(v(0)) => self.pair_unary(op, v(0), v(1))?,
            Op::Unary(op) => self.unary(op, v(0), v(1))?,
            Op::Binary(op) if !self.ty(v(0)).is_int() => self.float_binary(op, v(0), v(1), v(2))?,
            Op::Binary(op) if self.is_pair(v(0)) => self.pair_binary(op, v(0), v(1), v(2))?,
            Op::Binary(op) => self.binary(op, v(0), v(1), v(2))?,
            Op::MulAdd if self.ty(v(0)) == Type::F32 => {
                let sources = [self.using(v(1)), self.using(v(2)), self.tied(v(3))];
                self.define(FloatMulAdd, v(0), &sources);
            }
            Op::Offset => self.binary(Binary::Add, v(0), v(1), v(2))?,
            Op::Compare(_) | Op::FloatCompare(_) => self.boolean(v(0), v(0), 1),
            Op::Convert(Conversion::Truncate) => self.truncate(v(0), v(1)),
            Op::Convert(Conversion::Bitcast) => self.assign(v(0), v(1)),
            Op::Convert(Conversion::ZeroExtend) => self.extend(v(0), v(1), false),
            Op::Convert(Conversion::SignExtend) => self.extend(v(0), v(1), true),
            Op::Convert(conversion) => self.convert(conversion, v(0), v(1)),
            Op::Select => self.choose(v(0), v(1), v(2), v(3)),
            Op::FunnelLeft | Op::FunnelRight => self.funnel(op == Op::FunnelLeft, v(0), [v(1), v(2)], v(3)),
            Op::ThreadLocal(symbol) => self.thread_local(v(0), symbol),
            Op::Load(access) => self.load(v(0), v(1), access),
            Op::Store(access) => self.store(v(0), v(1), access),
            Op::CompareExchange(_) => self.compare_exchange(v(0), v(1), v(2), v(3)),
            Op::Fence(_) => self.op(Barrier, &[]).traits = Traits::EFFECT,
            Op::Prefetch => {
                let address = self.source(v(0));
                self.op(Prefetch, &[address]).traits = Traits::EFFECT;
            }
            Op::Alloca(align) => self.alloca(v(0), v(1), align),
            Op::StackSave => self.stack_save(v(0)),
            Op::StackRestore => self.stack_restore(v(0)),
            Op::VaStart => self.va_start(v(0)),
            Op::FrameAddress(depth) => self.frame_address(v(0), depth),
            Op::ReturnAddress(depth) => self.return_address(v(0), depth),
            Op::Asm => self.inline_assembly(inst)?,
            Op::DebugTrap => self.op(Breakpoint, &[]).traits = Traits::EFFECT,
            Op::Keep(..) => self.keep(op, v(0)),
            Op::Branch => self.branch(v(0)),
            Op::Switch => self.jump_table(v(0), inst),
            Op::IndirectJump => {
                let target = self.source(v(0));
                self.op(JumpRegister, &[target]).traits = Traits::TERMINATOR;
            }
            Op::Trap => self.op(Trap, &[]).traits = Traits::TERMINATOR | Traits::CAN_FAULT,
            _ => return Err(unsupported(op)),
        }
        Ok(())
    }

    fn keep(&mut self, op: Op, value: Value) {
        let operands: &[Operand] = match self.constant(value).filter(|_| !self.is_pair(value)) {
            Some(bits) => &[Imm(bits), Imm(self.ty(value).bytes().into())],
            None => &[Operand::using(self.exact_reg(value))],
        };
        self.emit(Inst::new(mir::Op::Generic(op), operands));
    }

    fn jump_table(&mut self, index: Value, inst: &Inst) {
        let (index, table, distance) = (self.source(index), self.word(TableAddress, &[]), self.temp(Type::I32));
        self.define(LoadIndexed, distance, &[Width::Word.operand(), table, index, Imm(2)]);
        let target = self.word(Add, &[table, Operand::using(distance)]);
        let jump = self.op(JumpRegister, &[target]);
        (jump.traits, jump.detail) = (Traits::TERMINATOR, inst.detail.clone());
    }
}

fn unsupported(what: impl std::fmt::Debug) -> Error {
    Error::new(format!("{what:?} is not supported on Hexagon"))
}
