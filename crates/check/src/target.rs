//! What the checker must know of each architecture. All of them are little-endian.

use std::ops::Range;

use anyhow::{Context, Result};
use nix::libc::{SIGSEGV, SIGTRAP};

pub struct Target {
    pub triple: &'static str,
    /// The architecture, as `std::env::consts::ARCH` and qemu spell it.
    pub architecture: &'static str,
    pub pointer_size: usize,
    pub breakpoint: &'static [u8],
    /// Whether a breakpoint over these bytes must cover the next too. qemu aborts on what is left of a packet.
    pub continues: fn(&[u8]) -> bool,
    /// How far the program counter is past a breakpoint that has fired.
    pub breakpoint_overshoot: u64,
    pub breakpoint_signal: i32,
    /// How far the stack pointer is below the CFA at a function's first instruction.
    pub pushed_by_call: u64,
    /// The DWARF numbers of two registers.
    pub stack_pointer: u16,
    pub program_counter: u16,
    /// The DWARF numbers of registers that hold every float in the 80-bit format.
    pub x87: Range<u16>,
    /// The bytes of a `long double` that are not padding.
    pub long_double_size: u64,
    /// Where a debug stub keeps each register, for targets that can run under qemu.
    pub stub: Option<StubRegisters>,
}

/// The numbers that gdb's remote protocol gives to registers.
pub struct StubRegisters {
    pub program_counter: u16,
    /// DWARF numbers, and the stub's number for the first of them.
    pub banks: &'static [(Range<u16>, u16)],
}

static TARGETS: [Target; 3] = [
    Target {
        triple: "x86_64-linux-gnu",
        architecture: "x86_64",
        pointer_size: 8,
        breakpoint: &[0xcc],
        continues: |_| false,
        breakpoint_overshoot: 1,
        breakpoint_signal: SIGTRAP,
        pushed_by_call: 8,
        stack_pointer: 7,
        program_counter: 16,
        x87: 33..41,
        long_double_size: 10,
        stub: None,
    },
    Target {
        triple: "aarch64-linux-gnu",
        architecture: "aarch64",
        pointer_size: 8,
        breakpoint: &[0x00, 0x00, 0x20, 0xd4],
        continues: |_| false,
        breakpoint_overshoot: 0,
        breakpoint_signal: SIGTRAP,
        pushed_by_call: 0,
        stack_pointer: 31,
        program_counter: 32,
        x87: 0..0,
        long_double_size: 16,
        stub: Some(StubRegisters { program_counter: 32, banks: &[(0..32, 0), (64..96, 34)] }),
    },
    Target {
        triple: "hexagon-unknown-linux-musl",
        architecture: "hexagon",
        pointer_size: 4,
        // qemu has no breakpoint instruction for Hexagon. This packet loads from address 0.
        breakpoint: &[0x00, 0xc0, 0x80, 0x49],
        continues: |word| matches!(word[1] >> 6, 1 | 2),
        breakpoint_overshoot: 0,
        breakpoint_signal: SIGSEGV,
        pushed_by_call: 0,
        stack_pointer: 29,
        program_counter: 76,
        x87: 0..0,
        long_double_size: 8,
        stub: Some(StubRegisters { program_counter: 41, banks: &[(0..32, 0), (76..77, 41)] }),
    },
];

impl Target {
    /// The target that a triple names, or the host.
    pub fn named(triple: Option<&str>) -> Result<&'static Target> {
        let triple = triple.unwrap_or(std::env::consts::ARCH);
        let architecture = triple.split('-').next();
        TARGETS.iter().find(|target| Some(target.architecture) == architecture).with_context(|| {
            let known: Vec<_> = TARGETS.iter().map(|target| target.triple).collect();
            format!("cannot check programs for `{triple}`; the targets are {}", known.join(", "))
        })
    }

    pub fn has_musl(&self) -> bool {
        self.triple.ends_with("musl")
    }

    /// Whether programs run under qemu, and not under ptrace.
    pub fn is_emulated(&self) -> bool {
        self.stub.is_some()
    }
}
