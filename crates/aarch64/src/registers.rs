//! The registers, in the order of their encodings, and what the AAPCS64 says about them.

use mir::{Bank, Class, ClassInfo, Machine, Register, RegisterInfo, RegisterSet, registers};

pub const GENERAL_BANK: Bank = Bank(0);
pub const FLOAT_BANK: Bank = Bank(1);
pub const GENERAL: Class = Class(0);
pub const FLOAT: Class = Class(1);
/// A callee saves only the low halves of `v8` to `v15`, so values of 128 bits keep out of those.
pub const QUAD: Class = Class(2);
/// The first few, which inline assembly can ask for.
pub const LOW: Class = Class(3);

/// Never allocated: the encoder builds far addresses in it, and linkers' veneers overwrite it.
pub const SCRATCH: Register = x(16);
/// Never allocated either.
pub const SECOND_SCRATCH: Register = x(17);
pub const FP: Register = x(29);
pub const LR: Register = x(30);
pub const SP: Register = x(31);

pub const fn x(number: u8) -> Register {
    Register(number)
}

pub const fn v(number: u8) -> Register {
    Register(32 + number)
}

/// What an instruction's field holds for the register.
pub fn number(register: Register) -> i64 {
    i64::from(register.0 % 32)
}

pub fn is_general(register: Register) -> bool {
    register < v(0)
}

pub const fn unit(register: Register) -> RegisterSet {
    RegisterSet::unit(register.0)
}

/// `x19` to `x30`, and `v8` to `v15`. A function that overwrites the link register must restore it like the others.
pub const CALLEE_SAVED: RegisterSet = RegisterSet::range(19..31).union(RegisterSet::range(40..48));
pub const CALL_CLOBBERS: RegisterSet =
    RegisterSet::range(0..64).without(CALLEE_SAVED).without(unit(SP)).union(unit(LR));

macro_rules! names {
    ($($number:literal)*) => {
        [$(concat!("x", $number),)* "sp", $(concat!("v", $number),)* "v31"]
    };
}

const NAMES: [&str; 64] = names!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30);

static REGISTERS: [RegisterInfo; 64] = {
    let mut table = [const { RegisterInfo { name: "", dwarf: 0, units: RegisterSet::EMPTY, bank: GENERAL_BANK } }; 64];
    let mut index = 0;
    while index < table.len() {
        let (dwarf, bank) = if index < 32 { (index, GENERAL_BANK) } else { (index + 32, FLOAT_BANK) };
        table[index] =
            RegisterInfo { name: NAMES[index], dwarf: dwarf as u16, units: unit(Register(index as u8)), bank };
        index += 1;
    }
    table
};

pub static MACHINE: Machine = Machine {
    arch: ir::Arch::Aarch64,
    registers: &REGISTERS,
    banks: &["general", "float"],
    // Those that need no saving come first. Those that bring arguments follow the others, so as to stay free for that.
    classes: &[
        ClassInfo {
            name: "gpr",
            bank: GENERAL_BANK,
            registers: registers!(x: 8 9 10 11 12 13 14 15 18 7 6 5 4 3 2 1 0 19 20 21 22 23 24 25 26 27 28),
        },
        ClassInfo {
            name: "fpr",
            bank: FLOAT_BANK,
            registers: registers!(v: 0 1 2 3 4 5 6 7 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 8 9 10 11 12 13 14 15),
        },
        ClassInfo {
            name: "quad",
            bank: FLOAT_BANK,
            registers: registers!(v: 0 1 2 3 4 5 6 7 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31),
        },
        ClassInfo { name: "low", bank: FLOAT_BANK, registers: registers!(v: 0 1 2 3 4 5 6 7) },
    ],
    opcodes: crate::opcode::NAMES,
    callee_saved: CALLEE_SAVED,
    stack_pointer: SP,
    frame_pointer: FP,
};
