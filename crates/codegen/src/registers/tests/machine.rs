//! A small machine with every kind of constraint, and an interpreter for its code in any form.

use crate::Allocation;
use body::Instruction;
use mir::{
    Bank, Class, ClassInfo, Function, Inst, Machine, Op, Opcode, Operand, Place, Register, RegisterInfo, RegisterSet,
};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;

pub const WORD: Class = Class(0);
pub const LOW: Class = Class(1);
pub const PAIR: Class = Class(2);
pub const CALLER_SAVED: RegisterSet = RegisterSet::range(0..4);

/// Each result is a hash of the arguments.
pub const MIX: Op = Op::Target(Opcode(0));
/// The same, whatever the order of its two arguments.
pub const COMMUTING: Op = Op::Target(Opcode(1));
/// Its arguments are the function's output. As a terminator, they choose the edge.
pub const OBSERVE: Op = Op::Target(Opcode(2));

const fn register(name: &'static str, units: u128) -> RegisterInfo {
    RegisterInfo { name, dwarf: 0, units: RegisterSet::from_bits(units), bank: Bank(0) }
}

pub static MACHINE: Machine = Machine {
    arch: ir::Arch::X64,
    registers: &[
        register("r0", 1),
        register("r1", 1 << 1),
        register("r2", 1 << 2),
        register("r3", 1 << 3),
        register("r4", 1 << 4),
        register("r5", 1 << 5),
        register("d0", 3),
        register("d1", 3 << 2),
        register("d2", 3 << 4),
        register("sp", 1 << 6),
    ],
    banks: &["general"],
    classes: &[
        ClassInfo {
            name: "word",
            bank: Bank(0),
            registers: &[Register(0), Register(1), Register(2), Register(3), Register(4), Register(5)],
        },
        ClassInfo { name: "low", bank: Bank(0), registers: &[Register(0), Register(1), Register(2), Register(3)] },
        ClassInfo { name: "pair", bank: Bank(0), registers: &[Register(6), Register(7), Register(8)] },
    ],
    opcodes: &["mix", "commuting", "observe"],
    callee_saved: RegisterSet::range(4..6),
    stack_pointer: Register(9),
    frame_pointer: Register(9),
};

pub struct Toy;

impl Allocation for Toy {
    fn commuting(&self, inst: &Inst) -> Option<(usize, usize)> {
        (inst.op == COMMUTING).then_some((1, 2))
    }

    fn may_delay(&self, _: &mir::Code, _: mir::InstId, _: mir::InstId) -> bool {
        true
    }

    fn may_be_in_memory(&self, _: &mir::Editor, inst: &Inst, _: usize) -> bool {
        inst.op == COMMUTING
    }
}

const JUNK: u64 = 0xdead_beef_dead_beef;

#[derive(Default)]
struct State {
    units: [u32; 7],
    elsewhere: FxHashMap<Place, u64>,
}

impl State {
    fn read(&self, place: Place) -> u64 {
        let Place::Register(register) = place else { return self.elsewhere.get(&place).copied().unwrap_or(JUNK) };
        let held = (0..self.units.len()).rev().filter(|unit| MACHINE.register(register).units.bits() >> unit & 1 == 1);
        held.fold(0, |bits, unit| bits << 32 | u64::from(self.units[unit]))
    }

    fn write(&mut self, place: Place, bits: u64) {
        match place {
            Place::Register(register) => self.write_units(MACHINE.register(register).units, bits),
            _ => _ = self.elsewhere.insert(place, bits),
        }
    }

    fn write_units(&mut self, units: RegisterSet, bits: u64) {
        for (half, unit) in (0..self.units.len()).filter(|unit| units.bits() >> unit & 1 == 1).enumerate() {
            self.units[unit] = (bits >> (half % 2 * 32)) as u32;
        }
    }
}

/// What a function's first observations are. Bits above a value's width are junk.
pub fn observe(function: &Function, seed: u64) -> Vec<u64> {
    const OBSERVATIONS: usize = 200;
    let code = &function.body.code;
    let mask = |bytes: u32| u64::MAX >> (64 - 8 * bytes);
    let width = |reg: mir::Reg| mask(function.values[reg.value.expect("every operand is named")].ty.bytes());
    let (mut state, mut seen, mut block) = (State::default(), Vec::new(), code.entry());
    while seen.len() < OBSERVATIONS {
        for inst in code.insts(block).map(|inst| &code[inst]).filter(|inst| !inst.is_phi()) {
            if let Some((to, from)) = inst.as_copy() {
                let moved = if to.place == from.place { u64::MAX } else { mask(function.copy_bytes(to, from)) };
                state.write(to.place, state.read(from.place) & moved | JUNK & !moved);
                continue;
            }
            let mut arguments: Vec<_> = inst.uses().map(|reg| state.read(reg.place) & width(reg)).collect();
            if inst.op == COMMUTING {
                arguments.sort_unstable();
            }
            let constant = inst.operands.iter().find(|operand| matches!(operand, Operand::Imm(_)));
            let hash = FxBuildHasher.hash_one((seed, arguments, constant));
            if inst.op == OBSERVE {
                seen.push(hash);
            }
            state.write_units(inst.clobbers, JUNK);
            inst.defs().zip(0..).for_each(|(reg, at)| state.write(reg.place, hash.rotate_left(at)));
        }
        let edges = code.outgoing(block);
        if edges.is_empty() {
            break;
        }
        let edge = edges[(FxBuildHasher.hash_one((seen.last(), seen.len())) >> 8) as usize % edges.len()];
        block = code.target(edge);
        let input =
            |phi: &Inst| Some((phi.defs().next()?.place, state.read(phi.uses().nth(code.input_index(edge))?.place)));
        for (place, bits) in code.phis(block).filter_map(|phi| input(&code[phi])).collect::<Vec<_>>() {
            state.write(place, bits);
        }
    }
    seen.truncate(OBSERVATIONS);
    seen
}
