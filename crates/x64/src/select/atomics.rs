//! Atomic updates. Every locked instruction is sequentially consistent, so orderings make no difference.

use super::build::Builder;
use super::unsupported;
use crate::opcode::Mnemonic::{self, *};
use crate::registers::RAX;
use ir::{Error, Update};
use mir::{Operand, Role, Traits, Value};

/// The updates that [`AtomicLoop`] does. Its last operand is a position in this list.
pub const LOOPED: [Update; 8] =
    [Update::And, Update::Nand, Update::Or, Update::Xor, Update::SMax, Update::SMin, Update::UMax, Update::UMin];

impl Builder<'_, '_> {
    pub fn atomic(&mut self, update: Update, old: Value, address: Value, operand: Value) -> Result<(), Error> {
        let width = self.width(old);
        match update {
            Update::Exchange => {
                let operand = self.as_integer(operand);
                let bits = self.temp_like(operand);
                self.exchange(Xchg, bits, address, operand);
                self.assign(old, bits);
            }
            Update::Add => self.exchange(Xadd, old, address, operand),
            Update::Sub => {
                let negated = self.derive(Neg, width.full(), operand, &[]);
                self.exchange(Xadd, old, address, negated);
            }
            _ => {
                let kind = LOOPED.iter().position(|&looped| looped == update).ok_or_else(|| unsupported(update))?;
                let operands = [
                    Operand::fixed(Some(old), RAX, Role::EarlyDef),
                    Operand::virtual_reg(self.temp_like(old), Role::EarlyDef),
                    self.using(address),
                    self.using(operand),
                    Operand::Imm(kind as i64),
                ];
                self.op(AtomicLoop, width, &operands).traits =
                    Traits::EFFECT | Traits::READS_MEMORY | Traits::CAN_FAULT;
                self.take_from(old, RAX);
            }
        }
        Ok(())
    }

    pub fn exchange(&mut self, mnemonic: Mnemonic, old: Value, address: Value, operand: Value) {
        let (width, address) = (self.width(operand), self.address(address, self.ty(operand)));
        let operands = [Operand::def(old), self.tied(operand)];
        self.write(mnemonic, width, &operands, address).traits |= Traits::READS_MEMORY;
    }

    pub fn compare_exchange(&mut self, old: Value, address: Value, expected: Value, new: Value) {
        let (width, address, new) = (self.width(old), self.address(address, self.ty(old)), self.using(new));
        let operands = [Operand::fixed(Some(old), RAX, Role::Def), self.put_in(expected, RAX), new];
        self.write(Cmpxchg, width, &operands, address).traits |= Traits::READS_MEMORY;
        self.take_from(old, RAX);
    }
}
