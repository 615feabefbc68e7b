//! The atomic instructions of the Large System Extensions. Each acquires and releases.

use super::words::{Words, ZERO, enabling};
use crate::opcode::{Mnemonic, Size};
use crate::print;
use crate::registers::{SCRATCH, number};
use ir::Features;

#[derive(Clone, Copy)]
pub enum Atomic {
    Add,
    Clear,
    Xor,
    Set,
    Swap,
    CompareSwap,
}

impl Words<'_> {
    /// The old value goes to the second register, or for `CompareSwap` to the first, which holds what is expected.
    pub fn atomic(&mut self, update: Atomic, size: Size, [first, second]: [i64; 2], address: i64) {
        let (mnemonics, bits) = match update {
            Atomic::Add => (["ldaddalb", "ldaddalh", "ldaddal"], 0x38e0_0000),
            Atomic::Clear => (["ldclralb", "ldclralh", "ldclral"], 0x38e0_1000),
            Atomic::Xor => (["ldeoralb", "ldeoralh", "ldeoral"], 0x38e0_2000),
            Atomic::Set => (["ldsetalb", "ldsetalh", "ldsetal"], 0x38e0_3000),
            Atomic::Swap => (["swpalb", "swpalh", "swpal"], 0x38e0_8000),
            Atomic::CompareSwap => (["casalb", "casalh", "casal"], 0x08e0_fc00),
        };
        self.word(bits | (size as u32) << 30 | (first << 16 | address << 5 | second) as u32, None, |_| {
            let [first, second] = [first, second].map(|register| print::general(size, register));
            let mnemonic = mnemonics[size.min(Size::W) as usize];
            enabling(Features::LSE, format!("{mnemonic} {first}, {second}, [x{address}]"))
        });
    }

    /// `combine` is the instruction that would give the new value, or `None` for an exchange.
    pub fn atomic_update(&mut self, combine: Option<Mnemonic>, size: Size, old: i64, address: i64, operand: i64) {
        let (update, inverse) = match combine {
            None => (Atomic::Swap, None),
            Some(Mnemonic::Add) => (Atomic::Add, None),
            Some(Mnemonic::Sub) => (Atomic::Add, Some(Mnemonic::Sub)),
            Some(Mnemonic::And) => (Atomic::Clear, Some(Mnemonic::Orn)),
            Some(Mnemonic::Orr) => (Atomic::Set, None),
            Some(_) => (Atomic::Xor, None),
        };
        if let Some(inverse) = inverse {
            self.put(inverse, size.max(Size::W), &[number(SCRATCH), ZERO, operand, 0]);
        }
        self.atomic(update, size, [inverse.map_or(operand, |_| number(SCRATCH)), old], address);
    }
}
