//! Writes single instructions from the table, and the short runs that build a number.

use crate::opcode::Mnemonic::{self, *};
use crate::opcode::{Field, Size};
use crate::registers::{SCRATCH, SP, number};
use crate::{immediate, native, print};
use codegen::encode::{Draft, Piece};
use ir::Features;
use mir::{Referent, Relocation};
use smallvec::SmallVec;

/// The number of the zero register.
pub const ZERO: i64 = 31;

/// What a relocation fills in: its ELF type, how assembly asks for that, and the address.
#[derive(Clone)]
pub struct Link {
    pub kind: u32,
    pub modifier: &'static str,
    pub target: Referent,
    pub addend: i64,
}

pub struct Words<'a> {
    pub draft: &'a mut Draft,
    /// Only if a listing is wanted.
    pub names: Option<&'a dyn Fn(&Referent) -> String>,
}

impl Words<'_> {
    /// `text` gets the text of the link.
    pub fn word(&mut self, bits: u32, link: Option<Link>, text: impl FnOnce(&str) -> String) {
        let text = self.names.map(|names| match &link {
            Some(Link { modifier, target, addend: 0, .. }) => text(&format!("{modifier}{}", names(target))),
            Some(Link { modifier, target, addend, .. }) => text(&format!("{modifier}{}{addend:+}", names(target))),
            None => text(""),
        });
        if let Some(Link { kind, target, addend, .. }) = link {
            self.draft.relocate(Relocation { offset: 0, kind, target, addend });
        }
        self.draft.append(Piece { bytes: SmallVec::from_slice(&bits.to_le_bytes()), text });
    }

    /// Arguments past the instruction's fields are left out.
    pub fn put(&mut self, mnemonic: Mnemonic, size: Size, args: &[i64]) {
        self.put_linked(mnemonic, size, args, None);
    }

    pub fn put_linked(&mut self, mnemonic: Mnemonic, size: Size, args: &[i64], link: Option<Link>) {
        let row = mnemonic.row();
        let fields = row.fields.iter().filter(|field| !matches!(field, Field::Word(_) | Field::Linked));
        let fill = |(&field, &arg)| fill(field, size, arg).unwrap_or_else(|| panic!("{mnemonic:?} cannot hold {arg}"));
        let base = row.bits | if size == Size::X { row.wide } else { 0 };
        let bits = fields.zip(args).map(fill).fold(base, |bits, field| bits | field);
        self.word(bits, link, |linked| print::instruction(row, size, args, linked));
    }

    pub fn vector(&mut self, row: usize, arrangement: native::Arrangement, immediate: u8, registers: &[i64]) {
        let row = &native::ROWS[row];
        self.word(row.encode(arrangement, immediate, registers), None, |_| {
            enabling(row.features(arrangement), row.text(arrangement, immediate, registers))
        });
    }

    pub fn constant(&mut self, to: i64, bits: u64) {
        let size = if bits >> 32 == 0 { Size::W } else { Size::X };
        let quarters = (0..i64::from(size.bits() / 16)).map(|index| (index, (bits >> (16 * index)) as i64 & 0xffff));
        let count = |filler| quarters.clone().filter(|&(_, quarter)| quarter != filler).count();
        if count(0).min(count(0xffff)) > 1 && immediate::bitmask(bits, size).is_some() {
            return self.put(OrrImm, size, &[to, ZERO, bits as i64]);
        }
        let (start, filler) = if count(0xffff) < count(0) { (Movn, 0xffff) } else { (Movz, 0) };
        let mut others = quarters.clone().filter(|&(_, quarter)| quarter != filler);
        let (index, quarter) = others.next().unwrap_or((0, filler));
        self.put(start, size, &[to, index << 16 | quarter ^ filler]);
        others.for_each(|(index, quarter)| self.put(Movk, size, &[to, index << 16 | quarter]));
    }

    /// Either register may be the stack pointer, which then changes in one step.
    pub fn add(&mut self, to: i64, from: i64, amount: i64) {
        let (mnemonic, size) = (if amount < 0 { SubImm } else { AddImm }, amount.saturating_abs());
        if immediate::arithmetic(size).is_some() {
            self.put(mnemonic, Size::X, &[to, from, size]);
        } else if size < 1 << 24 && to != number(SP) {
            self.put(mnemonic, Size::X, &[to, from, size & !0xfff]);
            self.put(mnemonic, Size::X, &[to, to, size & 0xfff]);
        } else {
            self.constant(number(SCRATCH), amount as u64);
            self.put(AddToSp, Size::X, &[to, from, number(SCRATCH)]);
        }
    }
}

/// An assembler takes an extension's instruction only once it is told to.
pub fn enabling(extension: Features, instruction: String) -> String {
    let name = match extension.iter_names().next() {
        None => return instruction,
        Some((_, Features::FULLFP16)) => "fp16".to_owned(),
        Some((_, Features::RDM)) => "rdma".to_owned(),
        Some((name, _)) => name.to_ascii_lowercase(),
    };
    format!(".arch_extension {name}; {instruction}")
}

fn fill(field: Field, size: Size, arg: i64) -> Option<u32> {
    use Field::*;
    let bits = arg as u32;
    Some(match field {
        Reg(at) | RegOrSp(at) | RegOf(_, at) | Float(at) | FloatOf(_, at) | Bytes(at) | Number(at) => bits << at,
        Condition => bits << 12,
        Shifted => (bits >> 6) << 22 | (bits & 63) << 10,
        Extended => bits << 10,
        Arithmetic => immediate::arithmetic(arg)? << 10,
        Bitmask => immediate::bitmask(arg as u64, size)? << 10,
        FloatBits => immediate::float(arg as u64, size)? << 13,
        Quarter => bits << 5,
        Word(_) | Linked => 0,
    })
}
