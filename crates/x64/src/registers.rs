//! The registers, in the order of their encodings, and what the System V ABI says about them.

use mir::{Bank, Class, ClassInfo, Machine, Register, RegisterInfo, RegisterSet};

pub const GENERAL_BANK: Bank = Bank(0);
/// Also holds `long double` values, which pass through memory for each x87 operation.
pub const VECTOR_BANK: Bank = Bank(1);
pub const GENERAL: Class = Class(0);
pub const VECTOR: Class = Class(1);
/// The registers with a high byte, which inline assembly can ask for.
pub const LEGACY: Class = Class(2);

pub const RAX: Register = Register(0);
pub const RCX: Register = Register(1);
pub const RDX: Register = Register(2);
pub const RBX: Register = Register(3);
pub const RSP: Register = Register(4);
pub const RBP: Register = Register(5);
pub const RSI: Register = Register(6);
pub const RDI: Register = Register(7);
pub const R8: Register = Register(8);
pub const R9: Register = Register(9);
pub const R10: Register = Register(10);
pub const R11: Register = Register(11);
pub const R12: Register = Register(12);
pub const R13: Register = Register(13);
pub const R14: Register = Register(14);
pub const R15: Register = Register(15);

pub const fn xmm(number: u8) -> Register {
    Register(16 + number)
}

pub const fn unit(register: Register) -> RegisterSet {
    RegisterSet::unit(register.0)
}

pub const CALLEE_SAVED: RegisterSet = unit(RBX).union(unit(RBP)).union(RegisterSet::range(R12.0..R15.0 + 1));
pub const CALLER_SAVED: RegisterSet = RegisterSet::range(0..32).without(CALLEE_SAVED).without(unit(RSP));

const NAMES: [&str; 32] = [
    "rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
    "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13",
    "xmm14", "xmm15",
];

static REGISTERS: [RegisterInfo; 32] = {
    let mut table = [const { RegisterInfo { name: "", dwarf: 0, units: RegisterSet::EMPTY, bank: GENERAL_BANK } }; 32];
    let mut index = 0;
    while index < table.len() {
        let (dwarf, bank) = match index {
            0..8 => ([0, 2, 1, 3, 7, 6, 4, 5][index], GENERAL_BANK),
            8..16 => (index as u16, GENERAL_BANK),
            _ => (index as u16 + 1, VECTOR_BANK),
        };
        table[index] = RegisterInfo { name: NAMES[index], dwarf, units: unit(Register(index as u8)), bank };
        index += 1;
    }
    table
};

static VECTORS: [Register; 16] = {
    let mut table = [RAX; 16];
    let mut index = 0;
    while index < table.len() {
        table[index] = xmm(index as u8);
        index += 1;
    }
    table
};

pub static MACHINE: Machine = Machine {
    arch: ir::Arch::X64,
    registers: &REGISTERS,
    banks: &["general", "vector"],
    classes: &[
        // Those that need no saving come first, then those with the shorter encodings.
        ClassInfo {
            name: "gpr",
            bank: GENERAL_BANK,
            registers: &[RAX, RCX, RDX, RSI, RDI, R8, R9, R10, R11, RBX, RBP, R14, R15, R12, R13],
        },
        ClassInfo { name: "xmm", bank: VECTOR_BANK, registers: &VECTORS },
        ClassInfo { name: "abcd", bank: GENERAL_BANK, registers: &[RAX, RCX, RDX, RBX] },
    ],
    opcodes: crate::opcode::NAMES,
    callee_saved: CALLEE_SAVED,
    stack_pointer: RSP,
    frame_pointer: RBP,
};
