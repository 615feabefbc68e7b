//! Constants and the addresses of symbols and slots. The code for a leaf changes no flags.

use super::SYMBOL_OFFSETS;
use super::build::Builder;
use crate::opcode::Memory;
use crate::opcode::Mnemonic::*;
use crate::opcode::Width::{self, *};
use crate::registers::{GENERAL, RAX, caller_saved};
use ir::{Op, Relocatable, Symbol, ThreadModel, Type};
use mir::{Operand, Role, Traits, Value};

impl Builder<'_, '_> {
    pub fn materialise(&mut self, leaf: Op, result: Value) {
        let (def, ty, unit) = (Operand::def(result), self.ty(result), self.context.unit);
        let inst = match leaf {
            Op::Const(bits) if self.class(result) == GENERAL => {
                let width = if bits.get() >> 32 == 0 { Long } else { Quad };
                Mov.inst(width, &[def, Operand::Imm(bits.get() as i64)])
            }
            Op::Const(bits) if bits.get() == 0 => VZero.inst(Quad, &[def]),
            Op::Const(bits) => {
                let mnemonic = if ty.bytes() > 8 { VMov } else { FMov };
                mnemonic.with_memory(Width::of(ty).full(), &[def], Memory::Constant(bits.get()))
            }
            Op::Slot(slot) => Lea.with_memory(Quad, &[def], Memory::Direct(Operand::Slot(slot, 0))),
            Op::Address(symbol, offset) if unit.is_dso_local(symbol) && SYMBOL_OFFSETS.contains(&offset) => {
                if unit.relocatable == Relocatable::Static && offset >= 0 {
                    Mov.inst(Long, &[def, Operand::Symbol(symbol, offset as i32)])
                } else {
                    Lea.with_memory(Quad, &[def], Memory::Direct(Operand::Symbol(symbol, offset as i32)))
                }
            }
            Op::Address(symbol, 0) => LoadGot.inst(Quad, &[def, Operand::Symbol(symbol, 0)]),
            Op::Address(symbol, offset) => return self.displaced_symbol(result, symbol, offset),
            _ => unreachable!("{leaf:?} is no leaf"),
        };
        self.emit(inst.with_traits(Traits::REMATERIALISABLE));
    }

    fn displaced_symbol(&mut self, result: Value, symbol: Symbol, offset: i64) {
        let start = self.temp(Type::I64);
        self.materialise(Op::Address(symbol, 0), start);
        let base = Operand::using(start);
        let memory = i32::try_from(offset).map(|offset| Memory::Based(base, offset)).unwrap_or_else(|_| {
            Memory::Indexed { base, index: Operand::using(self.known(Type::I64, offset as u128)), offset: 0, scale: 1 }
        });
        self.emit(Lea.with_memory(Quad, &[Operand::def(result)], memory));
    }

    pub fn thread_local(&mut self, result: Value, symbol: Symbol) {
        let model = self.context.unit.thread_model(symbol);
        let symbol = Operand::Symbol(symbol, 0);
        if model < ThreadModel::InitialExec {
            let routine = Operand::Routine(self.function.routine("__tls_get_addr"));
            let clobbers = caller_saved(self.features());
            let call = self.op(ThreadCall, Quad, &[Operand::fixed(Some(result), RAX, Role::Def), routine, symbol]);
            (call.traits, call.clobbers) = (Traits::CALL, clobbers);
            return self.take_from(result, RAX);
        }
        let thread = self.temp(Type::I64);
        self.op(LoadThread, Quad, &[Operand::def(thread), Operand::Imm(0)]).traits = Traits::REMATERIALISABLE;
        if model == ThreadModel::LocalExec {
            self.op(ThreadAddress, Quad, &[Operand::def(result), Operand::using(thread), symbol]);
        } else {
            let offset = self.temp(Type::I64);
            self.op(ThreadOffset, Quad, &[Operand::def(offset), symbol]).traits = Traits::REMATERIALISABLE;
            self.two_address(Add, Quad, result, thread, offset);
        }
    }
}
