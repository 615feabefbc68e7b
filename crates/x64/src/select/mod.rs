//! Chooses x86-64 instructions for generic ones.

mod asm;
pub mod atomics;
mod build;
mod calls;
mod conditions;
mod extensions;
mod floats;
mod integers;
mod leaves;
mod memory;
mod mmx_operands;
mod native;
mod stack;
mod x87;
mod x87_operands;

pub use x87_operands::x87_depth;

use crate::X64;
use crate::opcode::Memory;
use crate::opcode::Mnemonic::{self, *};
use crate::opcode::Width::{self, *};
use crate::registers::{GENERAL, GENERAL_BANK, MASK, VECTOR, WIDEST};
use build::Builder;
use codegen::select::{Address, Base, Selection, Selector};
use ir::{Binary, Conversion, Error, Op, Relocatable, Type};
use mir::{Bank, Class, Inst, Operand, Traits, Value};

/// A symbol plus an offset must stay within the 2 GB that the small code model allows.
const SYMBOL_OFFSETS: std::ops::Range<i64> = -(1 << 24)..1 << 24;

/// These leave room to reach the later parts of what is at an address.
const OFFSETS: std::ops::Range<i64> = -(1 << 31)..(1 << 31) - (1 << 14);

impl Selection for X64 {
    fn class(&self, ty: Type, bank: Option<Bank>) -> Class {
        match ty {
            Type::Mask(_) => MASK,
            Type::Packed(512) => WIDEST,
            _ if bank.map_or(ty.is_int(), |bank| bank == GENERAL_BANK) => GENERAL,
            _ => VECTOR,
        }
    }

    fn select(&self, selector: &mut Selector, op: Op, inst: &Inst) -> Result<(), Error> {
        Builder(selector).select(op, inst)
    }

    fn materialise(&self, selector: &mut Selector, leaf: Op, result: Value) {
        Builder(selector).materialise(leaf, result);
    }

    fn is_addressable(&self, selector: &Selector, address: &Address, _: Type) -> bool {
        let unit = selector.context.unit;
        address.shift <= 3
            && match address.base {
                Base::Symbol(symbol) => {
                    unit.is_dso_local(symbol)
                        && SYMBOL_OFFSETS.contains(&address.offset)
                        && (address.index.is_none() || (unit.relocatable == Relocatable::Static && address.offset >= 0))
                }
                Base::Slot(_) => SYMBOL_OFFSETS.contains(&address.offset),
                _ => OFFSETS.contains(&address.offset),
            }
    }
}

impl Builder<'_, '_> {
    fn select(&mut self, op: Op, inst: &Inst) -> Result<(), Error> {
        let v = |index: usize| inst.operands[index].value().expect("the operand is a value");
        match op {
            _ if self.with_extension(op, inst).is_some() => {}
            Op::Unary(op) if self.ty(v(0)).is_int() => self.integer_unary(op, v(0), v(1), inst.flags)?,
            Op::Unary(op) => self.float_unary(op, v(0), v(1))?,
            Op::Binary(op) if self.ty(v(0)).is_int() => self.integer_binary(op, v(0), v(1), v(2)),
            Op::Binary(op) => self.float_binary(op, v(0), v(1), v(2))?,
            Op::Offset => self.integer_binary(Binary::Add, v(0), v(1), v(2)),
            Op::Compare(_) | Op::FloatCompare(_) | Op::Overflows(_) => self.boolean(v(0)),
            Op::Convert(Conversion::Truncate | Conversion::Bitcast) => self.assign(v(0), v(1)),
            Op::Convert(Conversion::ZeroExtend) => self.zero_extend(v(0), v(1)),
            Op::Convert(Conversion::SignExtend) => self.sign_extend(v(0), v(1)),
            Op::Convert(conversion) => self.convert(conversion, v(0), v(1)),
            Op::Select => self.choose(v(0), v(1), v(2), v(3)),
            Op::FunnelLeft | Op::FunnelRight => self.funnel(op == Op::FunnelLeft, v(0), v(1), v(2), v(3)),
            Op::Native(native) => {
                let (values, results) = (Vec::from_iter((0..inst.operands.len()).map(v)), inst.defs().count());
                self.native(native, &values[..results], &values[results..])?;
            }
            Op::Concat => {
                let blocks = Vec::from_iter((1..inst.operands.len()).map(v));
                self.wide_constant(v(0), &blocks).ok_or_else(|| unsupported(op))?;
            }
            Op::MulAdd => self.multiply_add(v(0), [v(1), v(2), v(3)])?,
            Op::ThreadLocal(symbol) => self.thread_local(v(0), symbol),
            Op::Load(access) => self.load(v(0), v(1), access),
            Op::Store(access) => self.store(v(0), v(1), access),
            Op::Atomic(update, _) => self.atomic(update, v(0), v(1), v(2))?,
            Op::CompareExchange(_) => self.compare_exchange(v(0), v(1), v(2), v(3)),
            Op::Fence(ordering) => self.effect(if ordering == ir::Ordering::Sequential { Fence } else { Barrier }),
            Op::Prefetch => {
                let memory = self.memory_at(v(0), Type::I8);
                self.emit(Prefetch.with_memory(Byte, &[], memory)).traits = Traits::EFFECT;
            }
            Op::Alloca(align) => self.alloca(v(0), v(1), align),
            Op::StackSave => self.stack_save(v(0)),
            Op::StackRestore => self.stack_restore(v(0)),
            Op::VaStart => self.va_start(v(0)),
            Op::FrameAddress(depth) => self.frame_address(v(0), depth),
            Op::ReturnAddress(depth) => self.return_address(v(0), depth),
            Op::Asm => self.inline_assembly(inst)?,
            Op::DebugTrap => self.effect(Breakpoint),
            Op::Keep(..) => self.keep(op, v(0)),
            Op::Branch => {
                let cond = self.condition(v(0));
                self.op(Jcc, Quad, &[cond.operand()]).traits = Traits::TERMINATOR;
            }
            Op::Switch => self.jump_table(v(0), inst),
            Op::IndirectJump => {
                self.op_from(JumpTo, Quad, &[], v(0)).traits |= Traits::TERMINATOR;
            }
            Op::Trap => self.op(Trap, Quad, &[]).traits = Traits::TERMINATOR | Traits::CAN_FAULT,
            _ => return Err(unsupported(op)),
        }
        Ok(())
    }

    fn effect(&mut self, mnemonic: Mnemonic) {
        self.op(mnemonic, Width::Quad, &[]).traits = Traits::EFFECT;
    }

    fn jump_table(&mut self, index: Value, inst: &Inst) {
        let index = self.extended(index, Type::I64, false);
        let index = self.using(index);
        let [table, distance, target] = [(); 3].map(|()| self.temp(Type::I64));
        self.op(TableAddress, Quad, &[Operand::def(table)]);
        let entry = Memory::Indexed { base: Operand::using(table), index, offset: 0, scale: 4 };
        self.emit(Movsxq.with_memory(Long, &[Operand::def(distance)], entry));
        self.two_address(Add, Quad, target, distance, table);
        let jump = self.op(JumpTo, Quad, &[Operand::using(target)]);
        (jump.traits, jump.detail) = (Traits::TERMINATOR, inst.detail.clone());
    }
}

fn unsupported(what: impl std::fmt::Debug) -> Error {
    Error::new(format!("the operation {what:?} is not supported on x86-64"))
}
