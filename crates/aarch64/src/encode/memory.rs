//! Writes loads and stores, whose forms are too regular for a table: any direction and size goes with any mode.

use super::words::{Link, Words};
use crate::immediate::{is_offset, is_pair_offset, scaled_offset};
use crate::opcode::{Extension, Size};
use crate::print;
use crate::registers::{SCRATCH, is_general, number};
use mir::Register;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Direction {
    Store,
    Load,
    LoadSignedX,
    LoadSignedW,
}

/// Registers are their numbers.
#[derive(Clone)]
pub enum Mode {
    /// Any offset will do.
    Offset(i64, i64),
    Linked(i64, Link),
    Indexed {
        base: i64,
        index: i64,
        how: i64,
    },
}

/// What a pair does with its base and offset.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Stepping {
    After = 1,
    Never,
    Before,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Ordered {
    LoadAcquire,
    StoreRelease,
    LoadExclusive,
    /// With the register that tells whether it failed.
    StoreExclusive(i64),
}

/// Where the stack pointer stands for the zero register.
fn data(register: Register, size: Size) -> String {
    if is_general(register) { print::general(size, number(register)) } else { print::float(size, number(register)) }
}

fn base(number: i64) -> String {
    print::general_or_sp(Size::X, number)
}

/// For an offset that is scaled or in a register, and for one that is not scaled.
fn mnemonics(direction: Direction, size: Size, is_general: bool) -> [&'static str; 2] {
    match (direction, size) {
        (Direction::Load, Size::B) if is_general => ["ldrb", "ldurb"],
        (Direction::Load, Size::H) if is_general => ["ldrh", "ldurh"],
        (Direction::Load, _) => ["ldr", "ldur"],
        (Direction::Store, Size::B) if is_general => ["strb", "sturb"],
        (Direction::Store, Size::H) if is_general => ["strh", "sturh"],
        (Direction::Store, _) => ["str", "stur"],
        (_, Size::B) => ["ldrsb", "ldursb"],
        (_, Size::H) => ["ldrsh", "ldursh"],
        _ => ["ldrsw", "ldursw"],
    }
}

impl Words<'_> {
    pub fn access(&mut self, direction: Direction, size: Size, register: Register, mode: Mode) {
        let kind = direction as u32 | if size == Size::Q { 2 } else { 0 };
        let bits = (size as u32) << 30 | u32::from(!is_general(register)) << 26 | kind << 22 | number(register) as u32;
        let held = match direction {
            Direction::Load | Direction::Store => size,
            Direction::LoadSignedX => Size::X,
            _ => Size::W,
        };
        self.addressed(bits, size, mode, mnemonics(direction, size, is_general(register)), &|| data(register, held));
    }

    pub fn prefetch(&mut self, mode: Mode) {
        self.addressed(0xc080_0000, Size::X, mode, ["prfm", "prfum"], &|| "pldl1keep".to_owned());
    }

    /// `first` gives the text of the operand before the address.
    fn addressed(&mut self, bits: u32, size: Size, mode: Mode, mnemonics: [&str; 2], first: &dyn Fn() -> String) {
        let ([usual, unscaled], text) = (mnemonics, |mnemonic| format!("{mnemonic} {}", first()));
        let bits = |from: i64| bits | 0x3800_0000 | (from as u32) << 5;
        match mode {
            Mode::Offset(from, offset) if let Some(scaled) = scaled_offset(offset, size) => {
                self.word(bits(from) | 1 << 24 | scaled << 10, None, |_| {
                    format!("{}, [{}, #{offset}]", text(usual), base(from))
                });
            }
            Mode::Offset(from, offset) => {
                let near = if is_offset(offset & 0xfff, size) { offset & 0xfff } else { 0 };
                if !is_offset(offset, size) {
                    self.add(number(SCRATCH), from, offset - near);
                    return self.addressed(bits(0), size, Mode::Offset(number(SCRATCH), near), mnemonics, first);
                }
                let bits = bits(from) | (offset as u32 & 0x1ff) << 12;
                self.word(bits, None, |_| format!("{}, [{}, #{offset}]", text(unscaled), base(from)));
            }
            Mode::Linked(from, link) => {
                self.word(bits(from) | 1 << 24, Some(link), |link| {
                    format!("{}, [{}, {link}]", text(usual), base(from))
                });
            }
            Mode::Indexed { base: from, index, how } => {
                let (extension, shift) = (how & !7, how & 7);
                let bits = bits(from) | 0x20_0800 | (index as u32) << 16 | (extension as u32) << 10;
                self.word(bits | u32::from(shift > 0) << 12, None, |_| {
                    let is_whole = extension == Extension::NONE.then_shift(0);
                    let index = print::general(if is_whole { Size::X } else { Size::W }, index);
                    let how = match (is_whole, shift) {
                        (true, 0) => String::new(),
                        (true, _) => format!(", lsl #{shift}"),
                        (false, 0) => format!(", {}", print::extension(how)),
                        (false, _) => format!(", {} #{shift}", print::extension(how)),
                    };
                    format!("{}, [{}, {index}{how}]", text(usual), base(from))
                });
            }
        }
    }

    pub fn pair(&mut self, direction: Direction, size: Size, pair: [Register; 2], at: (i64, i64), stepping: Stepping) {
        let (mut from, mut offset) = at;
        if !is_pair_offset(offset, size) {
            self.add(number(SCRATCH), from, offset);
            (from, offset) = (number(SCRATCH), 0);
        }
        let scale = size as u32 - Size::W as u32;
        let kind = if is_general(pair[0]) { scale << 31 } else { scale << 30 | 1 << 26 };
        let registers = (number(pair[1]) << 10 | from << 5 | number(pair[0])) as u32;
        let scaled = (offset / size.bytes()) as u32 & 0x7f;
        let bits = 0x2800_0000 | kind | (stepping as u32) << 23 | (direction as u32) << 22 | scaled << 15 | registers;
        self.word(bits, None, |_| {
            let address = match stepping {
                Stepping::After => format!("[{}], #{offset}", base(from)),
                Stepping::Never => format!("[{}, #{offset}]", base(from)),
                Stepping::Before => format!("[{}, #{offset}]!", base(from)),
            };
            let verb = if direction == Direction::Load { "ldp" } else { "stp" };
            format!("{verb} {}, {}, {address}", data(pair[0], size), data(pair[1], size))
        });
    }

    pub fn ordered(&mut self, access: Ordered, size: Size, register: i64, address: i64) {
        let (mnemonics, bits, status) = match access {
            Ordered::LoadAcquire => (["ldarb", "ldarh", "ldar"], 0x08df_fc00, None),
            Ordered::StoreRelease => (["stlrb", "stlrh", "stlr"], 0x089f_fc00, None),
            Ordered::LoadExclusive => (["ldaxrb", "ldaxrh", "ldaxr"], 0x085f_fc00, None),
            Ordered::StoreExclusive(status) => {
                (["stlxrb", "stlxrh", "stlxr"], 0x0800_fc00 | (status as u32) << 16, Some(status))
            }
        };
        self.word(bits | (size as u32) << 30 | (address << 5 | register) as u32, None, |_| {
            let status = status.map(|status| format!("w{status}, ")).unwrap_or_default();
            let mnemonic = mnemonics[size.min(Size::W) as usize];
            format!("{mnemonic} {status}{}, [{}]", print::general(size, register), base(address))
        });
    }
}
