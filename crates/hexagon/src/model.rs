//! What the scheduler and the bundler need to know: which instructions can share a packet.

use crate::Hexagon;
use crate::encode::{Packet, WordEncoder, as_instruction, split_guard};
use crate::opcode::Mnemonic::{self, *};
use crate::opcode::{Kind, Unit, Width};
use crate::registers::{FP, LR, MACHINE, SP, is_pair, is_predicate, register_of, units};
use codegen::schedule::{Access, Guard, Model, Scheduling, Usage};
use mir::Operand::{self, Imm};
use mir::{Editor, Inst, Op, Place, RegisterSet, Traits};

const STACK: RegisterSet = units(SP).union(units(FP));

impl Scheduling for Hexagon {
    fn model(&self) -> Option<&dyn Model> {
        Some(self)
    }
}

impl Model for Hexagon {
    fn usage(&self, function: &Editor, inst: &Inst) -> Usage {
        let mnemonic = Mnemonic::of(inst);
        let is_keep = matches!(inst.op, Op::Generic(ir::Op::Keep(..)));
        let (reads, writes) = match mnemonic {
            Some(Allocate) => (STACK | units(LR), STACK),
            Some(Deallocate | DeallocateReturn) => (STACK, STACK | units(LR)),
            Some(Return) => (units(LR), RegisterSet::EMPTY),
            _ if inst.names_slot() => (STACK | function.frame.reserved, RegisterSet::EMPTY),
            _ => (RegisterSet::EMPTY, RegisterSet::EMPTY),
        };
        let is_solo = mnemonic.and_then(Mnemonic::row).is_some_and(|row| row.unit == Unit::Solo);
        Usage {
            reads,
            writes,
            access: if is_keep { access(&as_instruction(function, inst)) } else { access(inst) },
            is_barrier: is_solo || matches!(mnemonic, Some(CompareExchange | Trap | Asm)),
        }
    }

    fn latency(&self, producer: &Inst, consumer: &Inst, passed: RegisterSet) -> u32 {
        let unit = Mnemonic::of(producer).and_then(Mnemonic::row).map(|row| row.unit);
        match unit {
            _ if is_forwarded(producer, consumer, passed) => 0,
            Some(Unit::Multiply | Unit::Float) => 2,
            _ => 1,
        }
    }

    fn fits(&self, function: &Editor, insts: &[&Inst]) -> bool {
        Packet::new(function, insts).is_some()
    }

    fn has_packets(&self) -> bool {
        true
    }

    fn condition(&self, branch: &Inst) -> Option<Guard> {
        let (Some(Branch), &[predicate, holds]) = (Mnemonic::of(branch), &branch.operands[..]) else { return None };
        Some(Guard { predicate: register_of(predicate)?, holds: holds == Imm(1) })
    }

    fn predicated(&self, function: &Editor, inst: &Inst, guard: Guard) -> Option<Inst> {
        let mut inst = match (inst.as_copy(), Mnemonic::of(inst)) {
            (Some((to, _)), _) if matches!(to.place, Place::Register(_)) => as_instruction(function, inst),
            (_, Some(mnemonic)) if mnemonic.row().is_some() && !inst.traits.contains(Traits::PREDICATED) => {
                inst.clone()
            }
            _ => return None,
        };
        inst.traits |= Traits::PREDICATED;
        inst.operands.extend([codegen::frame::read(guard.predicate), Imm(guard.holds.into())]);
        WordEncoder::new(function).encode(&inst).map(|_| inst)
    }
}

fn access(inst: &Inst) -> Option<Access> {
    let mnemonic = Mnemonic::of(inst).filter(|mnemonic| mnemonic.row().is_some())?;
    let (width, base, offset) = match (mnemonic, split_guard(inst).0) {
        (Load, &[_, Imm(width), base, Imm(offset)]) | (Store | StoreImm, &[Imm(width), base, Imm(offset), _]) => {
            (width, base, offset)
        }
        (LoadAbsolute, &[_, Imm(width), symbol]) | (StoreAbsolute, &[Imm(width), symbol, _]) => (width, symbol, 0),
        _ => return None,
    };
    Some(Access { base, offset, bytes: 1 << Width::scale(width) })
}

/// Whether the consumer can have what the producer writes to `passed` within one packet.
fn is_forwarded(producer: &Inst, consumer: &Inst, passed: RegisterSet) -> bool {
    let (operands, guard) = split_guard(consumer);
    let is_passed = |&operand: &Operand| {
        operand.reg().is_some_and(|reg| !reg.is_def() && MACHINE.units(reg.place).intersects(passed))
    };
    let is_only = |index: usize| (0..operands.len()).all(|other| is_passed(&operands[other]) == (other == index));
    let mnemonic = Mnemonic::of(consumer);
    if consumer.traits.intersects(Traits::CALL | Traits::RETURN) && guard.is_none() {
        // Arguments and results are read when the packet is done, but the address that it goes to is not.
        let callee = operands.get(consumer.defs().count()).filter(|_| mnemonic == Some(Call));
        return !passed.intersects(STACK | units(LR)) && !callee.is_some_and(is_passed);
    }
    let stored = match (consumer.as_copy(), consumer.op) {
        (Some((to, _)), _) => matches!(to.place, Place::Stack(_)).then_some(1),
        (_, Op::Generic(ir::Op::Keep(..))) => Some(0),
        _ => mnemonic
            .and_then(Mnemonic::row)
            .filter(|row| row.unit == Unit::Store)
            .and_then(|row| row.position(Kind::Moved)),
    };
    if Mnemonic::of(producer) == Some(Allocate) {
        return stored.is_some() && consumer.traits.contains(Traits::FRAME);
    }
    let Some(result) = producer.operands.first().and_then(|&result| register_of(result)) else { return false };
    if passed != units(result)
        || passed.intersects(STACK)
        || producer.traits.intersects(Traits::PREDICATED | Traits::FRAME)
    {
        return false;
    }
    match mnemonic {
        _ if is_predicate(result) && guard.is_some() => mnemonic != Some(Call),
        Some(Branch | Mux | MuxFirst | MuxSecond | MuxBoth) => is_predicate(result),
        _ if is_pair(result) || is_predicate(result) => false,
        Some(CompareBranch) => is_only(1) || is_only(2),
        _ => stored.is_some_and(|index| is_only(index) && register_of(operands[index]) == Some(result)),
    }
}
