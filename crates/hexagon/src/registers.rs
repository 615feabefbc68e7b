//! The registers, and what the ABI says about them.

use mir::{Bank, Class, ClassInfo, Machine, Operand, Place, Register, RegisterInfo, RegisterSet, registers};

pub const GENERAL_BANK: Bank = Bank(0);
const PREDICATE_BANK: Bank = Bank(1);
pub const WORD: Class = Class(0);
pub const PAIR: Class = Class(1);
/// Only the results of tests, which selection makes right before their uses. No record names one.
pub const PREDICATE: Class = Class(2);

/// Never allocated: it serves what is rewritten after allocation, and the linker's stubs overwrite it.
pub const SCRATCH: Register = r(28);
pub const SP: Register = r(29);
pub const FP: Register = r(30);
pub const LR: Register = r(31);
/// The count and the start of the hardware loop.
pub const LOOP: Register = Register(52);

const FIRST_PAIR: u8 = 32;
const FIRST_PREDICATE: u8 = 48;

pub const fn r(number: u8) -> Register {
    Register(number)
}

/// By the number of its low half, which is even.
pub const fn pair(low: u8) -> Register {
    Register(FIRST_PAIR + low / 2)
}

pub const fn p(number: u8) -> Register {
    Register(FIRST_PREDICATE + number)
}

pub const fn is_pair(register: Register) -> bool {
    matches!(register.0, FIRST_PAIR..FIRST_PREDICATE)
}

pub const fn is_predicate(register: Register) -> bool {
    register.0 >= FIRST_PREDICATE
}

/// What an instruction's field holds for the register. In a field for a word, a pair stands for its low half.
pub const fn number(register: Register) -> u8 {
    match register.0 {
        FIRST_PREDICATE.. => register.0 - FIRST_PREDICATE,
        FIRST_PAIR.. => 2 * (register.0 - FIRST_PAIR),
        _ => register.0,
    }
}

pub const fn units(register: Register) -> RegisterSet {
    let first = if is_predicate(register) { 32 + number(register) } else { number(register) };
    RegisterSet::range(first..first + if is_pair(register) { 2 } else { 1 })
}

/// The register that an operand is in, if it is in one.
pub fn register_of(operand: Operand) -> Option<Register> {
    if let Place::Register(register) = operand.reg()?.place { Some(register) } else { None }
}

/// `r16` to `r27`.
const CALLEE_SAVED: RegisterSet = RegisterSet::range(16..28);
pub const CALL_CLOBBERS: RegisterSet =
    RegisterSet::range(0..33 + number(LOOP)).without(CALLEE_SAVED).without(units(SP)).without(units(FP));

macro_rules! names {
    ($($low:literal $high:literal)*) => {
        [$(concat!("r", $low), concat!("r", $high),)* $(concat!("r", $high, "_", $low),)* "p0", "p1", "p2", "p3", "lc0"]
    };
}

const NAMES: [&str; 53] = names!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
const DWARF_P0: u8 = 63;

static REGISTERS: [RegisterInfo; NAMES.len()] = {
    let mut table =
        [const { RegisterInfo { name: "", dwarf: 0, units: RegisterSet::EMPTY, bank: GENERAL_BANK } }; NAMES.len()];
    let mut index = 0;
    while index < table.len() {
        let register = Register(index as u8);
        let (first, bank) = if is_predicate(register) { (DWARF_P0, PREDICATE_BANK) } else { (0, GENERAL_BANK) };
        let dwarf = (first + number(register)) as u16;
        table[index] = RegisterInfo { name: NAMES[index], dwarf, units: units(register), bank };
        index += 1;
    }
    table
};

pub static MACHINE: Machine = Machine {
    arch: ir::Arch::Hexagon,
    registers: &REGISTERS,
    banks: &["general", "predicate"],
    // Words and pairs start from opposite ends, so that words leave whole pairs free.
    classes: &[
        ClassInfo {
            name: "word",
            bank: GENERAL_BANK,
            registers: registers!(r: 6 7 8 9 10 11 12 13 14 15 5 4 3 2 1 0 16 17 18 19 20 21 22 23 24 25 26 27),
        },
        ClassInfo {
            name: "pair",
            bank: GENERAL_BANK,
            registers: registers!(pair: 14 12 10 8 6 4 2 0 16 18 20 22 24 26),
        },
        ClassInfo { name: "predicate", bank: PREDICATE_BANK, registers: registers!(p: 0 1 2 3) },
    ],
    opcodes: crate::opcode::NAMES,
    callee_saved: CALLEE_SAVED,
    stack_pointer: SP,
    frame_pointer: FP,
};
