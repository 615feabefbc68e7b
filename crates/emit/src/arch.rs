//! All that the object writer knows about each architecture.

use ir::Arch;
use object::elf;

/// What a relocation in data computes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Formula {
    Absolute,
    /// The target less the address of the field.
    Relative,
    /// The target's offset in its module's thread-local block.
    ThreadOffset,
}

pub struct Facts {
    /// As target triples spell it.
    pub name: &'static str,
    pub has_gnu_assembler: bool,
    /// With these it takes the instructions of every extension.
    pub assembler_flags: &'static [&'static str],
    pub machine: elf::Machine,
    pub header_flags: u32,
    pub address_size: u8,
    /// Each with its size in bytes and its ELF type.
    relocations: &'static [(Formula, u8, u32)],
    /// The GNU property whose bit 0 says that branch targets are marked, bit 1 that returns are protected, and bit 2
    /// that the code suits a guarded control stack.
    pub protection_property: Option<u32>,
    /// Whether the symbols `$x` and `$d` tell code from data. Linkers mend processors' errata only in code so marked.
    pub has_mapping_symbols: bool,
    /// Fills the gaps between functions.
    pub padding: u8,
    /// Starts a comment in assembly.
    pub comment: &'static str,
    /// DWARF's numbers.
    pub stack_pointer: u16,
    pub return_address: u16,
    pub program_counter: u16,
    /// Registers from this one on may be wider than an address.
    pub first_wide_register: u16,
    /// How many bytes a call instruction pushes.
    pub pushed_by_call: i32,
    /// Whether lldb gets the canonical frame address wrong at a function's first address.
    pub is_entry_frame_misread: bool,
}

const X64: Facts = Facts {
    name: "x86_64",
    has_gnu_assembler: true,
    assembler_flags: &[],
    machine: elf::EM_X86_64,
    header_flags: 0,
    address_size: 8,
    relocations: &[
        (Formula::Absolute, 8, elf::R_X86_64_64.0),
        (Formula::Absolute, 4, elf::R_X86_64_32.0),
        (Formula::Absolute, 2, elf::R_X86_64_16.0),
        (Formula::Absolute, 1, elf::R_X86_64_8.0),
        (Formula::Relative, 8, elf::R_X86_64_PC64.0),
        (Formula::Relative, 4, elf::R_X86_64_PC32.0),
        (Formula::ThreadOffset, 8, elf::R_X86_64_DTPOFF64.0),
    ],
    protection_property: Some(elf::GNU_PROPERTY_X86_FEATURE_1_AND.0),
    has_mapping_symbols: false,
    padding: 0xcc,
    comment: "#",
    stack_pointer: 7,
    return_address: 16,
    program_counter: 16,
    first_wide_register: 17,
    pushed_by_call: 8,
    is_entry_frame_misread: false,
};

/// GNU ld has no relocation for a thread-local's offset in debug information.
const AARCH64: Facts = Facts {
    name: "aarch64",
    has_gnu_assembler: true,
    assembler_flags: &["-march=all"],
    machine: elf::EM_AARCH64,
    header_flags: 0,
    address_size: 8,
    relocations: &[
        (Formula::Absolute, 8, elf::R_AARCH64_ABS64.0),
        (Formula::Absolute, 4, elf::R_AARCH64_ABS32.0),
        (Formula::Absolute, 2, elf::R_AARCH64_ABS16.0),
        (Formula::Relative, 8, elf::R_AARCH64_PREL64.0),
        (Formula::Relative, 4, elf::R_AARCH64_PREL32.0),
    ],
    protection_property: Some(elf::GNU_PROPERTY_AARCH64_FEATURE_1_AND.0),
    has_mapping_symbols: true,
    padding: 0,
    comment: "//",
    stack_pointer: 31,
    return_address: 30,
    program_counter: 32,
    first_wide_register: 64,
    pushed_by_call: 0,
    is_entry_frame_misread: false,
};

const EF_HEXAGON_MACH_V67: u32 = 0x67;
const R_HEX_32_PCREL: u32 = 31;

const HEXAGON: Facts = Facts {
    name: "hexagon",
    has_gnu_assembler: false,
    assembler_flags: &[],
    machine: elf::EM_HEXAGON,
    header_flags: EF_HEXAGON_MACH_V67,
    address_size: 4,
    relocations: &[(Formula::Absolute, 4, elf::R_HEX_32.0), (Formula::Relative, 4, R_HEX_32_PCREL)],
    protection_property: None,
    has_mapping_symbols: false,
    padding: 0,
    comment: "//",
    stack_pointer: 29,
    return_address: 31,
    program_counter: 76,
    first_wide_register: 99,
    pushed_by_call: 0,
    is_entry_frame_misread: true,
};

impl Facts {
    pub fn of(arch: Arch) -> &'static Facts {
        match arch {
            Arch::X64 => &X64,
            Arch::Aarch64 => &AARCH64,
            Arch::Hexagon => &HEXAGON,
        }
    }

    pub fn relocation(&self, formula: Formula, size: u8) -> Option<u32> {
        self.relocations.iter().find(|entry| (entry.0, entry.1) == (formula, size)).map(|entry| entry.2)
    }

    /// The formula and size of an ELF relocation type for data.
    pub fn meaning(&self, kind: u32) -> Option<(Formula, u8)> {
        self.relocations.iter().find(|entry| entry.2 == kind).map(|entry| (entry.0, entry.1))
    }
}
