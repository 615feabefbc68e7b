//! The registers, in the order of their encodings, and what the System V ABI says about them.

use ir::Features;
use mir::{Bank, Class, ClassInfo, Machine, Register, RegisterInfo, RegisterSet};

pub const GENERAL_BANK: Bank = Bank(0);
/// Also holds `long double` values, which pass through memory for each x87 operation.
pub const VECTOR_BANK: Bank = Bank(1);
pub const MASK_BANK: Bank = Bank(2);
pub const GENERAL: Class = Class(0);
pub const VECTOR: Class = Class(1);
/// The registers with a high byte, which inline assembly can ask for.
pub const LEGACY: Class = Class(2);
/// For vectors of 512 bits. All their instructions have the EVEX encoding, which alone reaches `xmm16` and above.
pub const WIDEST: Class = Class(3);
pub const MASK: Class = Class(4);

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

pub const fn k(number: u8) -> Register {
    Register(48 + number)
}

pub const fn unit(register: Register) -> RegisterSet {
    RegisterSet::unit(register.0)
}

pub const CALLEE_SAVED: RegisterSet = unit(RBX).union(unit(RBP)).union(RegisterSet::range(R12.0..R15.0 + 1));

/// A function without AVX-512 need not know of that extension's registers.
pub fn caller_saved(features: Features) -> RegisterSet {
    let count = if features.contains(Features::AVX512F) { NAMES.len() as u8 } else { 32 };
    RegisterSet::range(0..count).without(CALLEE_SAVED).without(unit(RSP))
}

const NAMES: [&str; 56] = [
    "rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
    "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13",
    "xmm14", "xmm15", "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23", "xmm24", "xmm25",
    "xmm26", "xmm27", "xmm28", "xmm29", "xmm30", "xmm31", "k0", "k1", "k2", "k3", "k4", "k5", "k6", "k7",
];

static REGISTERS: [RegisterInfo; NAMES.len()] = {
    let mut table =
        [const { RegisterInfo { name: "", dwarf: 0, units: RegisterSet::EMPTY, bank: GENERAL_BANK } }; NAMES.len()];
    let mut index = 0;
    while index < table.len() {
        let (dwarf, bank) = match index {
            0..8 => ([0, 2, 1, 3, 7, 6, 4, 5][index], GENERAL_BANK),
            8..16 => (index as u16, GENERAL_BANK),
            16..32 => (index as u16 + 1, VECTOR_BANK),
            32..48 => (index as u16 + 35, VECTOR_BANK),
            _ => (index as u16 + 70, MASK_BANK),
        };
        table[index] = RegisterInfo { name: NAMES[index], dwarf, units: unit(Register(index as u8)), bank };
        index += 1;
    }
    table
};

const fn vectors<const COUNT: usize>() -> [Register; COUNT] {
    let mut table = [RAX; COUNT];
    let mut index = 0;
    while index < COUNT {
        table[index] = xmm(index as u8);
        index += 1;
    }
    table
}

pub const VECTORS: [Register; 16] = vectors();
pub const ALL_VECTORS: [Register; 32] = vectors();

pub static MACHINE: Machine = Machine {
    arch: ir::Arch::X64,
    registers: &REGISTERS,
    banks: &["general", "vector", "mask"],
    classes: &[
        // Those that need no saving come first, then those with the shorter encodings.
        ClassInfo {
            name: "gpr",
            bank: GENERAL_BANK,
            registers: &[RAX, RCX, RDX, RSI, RDI, R8, R9, R10, R11, RBX, RBP, R14, R15, R12, R13],
        },
        ClassInfo { name: "xmm", bank: VECTOR_BANK, registers: &VECTORS },
        ClassInfo { name: "abcd", bank: GENERAL_BANK, registers: &[RAX, RCX, RDX, RBX] },
        ClassInfo { name: "zmm", bank: VECTOR_BANK, registers: &ALL_VECTORS },
        // `k0` stands for no mask.
        ClassInfo { name: "k", bank: MASK_BANK, registers: mir::registers!(k: 1 2 3 4 5 6 7) },
    ],
    opcodes: crate::opcode::NAMES,
    callee_saved: CALLEE_SAVED,
    stack_pointer: RSP,
    frame_pointer: RBP,
};
