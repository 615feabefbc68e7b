//! Constants and the addresses of symbols and slots. The code for a leaf changes no flags.

use super::build::Builder;
use crate::opcode::Mnemonic::*;
use crate::opcode::Size::{self, X};
use crate::registers::{GENERAL, LR, unit, x};
use ir::{Linkage, Op, Symbol, ThreadModel, Type, Unit};
use mir::Operand::{self, Imm};
use mir::{Role, Traits, Value};

/// A symbol plus an offset must stay within the 4 GB that the small code model allows.
const SYMBOL_OFFSETS: std::ops::Range<i64> = -(1 << 20)..1 << 20;

/// Whether the code can reach this address by its distance. That rules out a weak symbol, which may be null.
pub fn is_reachable(unit: &Unit, symbol: Symbol, offset: i64) -> bool {
    unit.is_dso_local(symbol) && unit.symbols[symbol].linkage != Linkage::Weak && SYMBOL_OFFSETS.contains(&offset)
}

impl Builder<'_, '_> {
    pub fn materialise(&mut self, leaf: Op, result: Value) {
        let def = Operand::def(result);
        let inst = match leaf {
            Op::Const(bits) if self.class(result) == GENERAL => Constant.inst(X, &[def, Imm(bits.get() as i64)]),
            Op::Const(bits) => {
                let operands = [def, Imm(bits.get() as i64), Imm((bits.get() >> 64) as i64)];
                FloatConstant.inst(Size::of(self.ty(result)), &operands)
            }
            Op::Slot(slot) => Address.inst(X, &[def, Operand::Slot(slot, 0), Imm(0)]),
            Op::Address(symbol, offset) if is_reachable(self.context.unit, symbol, offset) => {
                Address.inst(X, &[def, Operand::Symbol(symbol, offset as i32)])
            }
            Op::Address(symbol, 0) => Got.inst(X, &[def, Operand::Symbol(symbol, 0)]),
            Op::Address(symbol, offset) => {
                let start = self.temp(Type::I64);
                self.materialise(Op::Address(symbol, 0), start);
                self.define(Address, result, &[Operand::using(start), Imm(offset)]);
                return;
            }
            _ => unreachable!("{leaf:?} is no leaf"),
        };
        self.emit(inst.with_traits(Traits::REMATERIALISABLE));
    }

    pub fn thread_local(&mut self, result: Value, symbol: Symbol) {
        let (model, symbol) = (self.context.unit.thread_model(symbol), Operand::Symbol(symbol, 0));
        // The linker turns the load of an offset into two moves, which reach further than two additions.
        let model = if self.context.large_tls { model.min(ThreadModel::InitialExec) } else { model };
        let [thread, offset] = [(); 2].map(|()| self.temp(Type::I64));
        if model < ThreadModel::InitialExec {
            // The resolver keeps every register but those of the sequence that calls it.
            let call = self.op(ThreadCall, X, &[Operand::fixed(Some(offset), x(0), Role::Def), symbol]);
            call.clobbers = unit(x(1)) | unit(LR);
            self.take_from(offset, x(0));
        } else if model == ThreadModel::InitialExec {
            self.define(ThreadOffset, offset, &[symbol]).traits = Traits::REMATERIALISABLE;
        }
        self.define(ThreadPointer, thread, &[]).traits = Traits::REMATERIALISABLE;
        match model {
            ThreadModel::LocalExec => self.define(ThreadAddress, result, &[Operand::using(thread), symbol]),
            _ => self.define(Add, result, &[Operand::using(thread), Operand::using(offset), Imm(0)]),
        };
    }
}
