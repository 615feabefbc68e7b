//! Bytes with relocations. They do not depend on where they lie, so they can be made in parallel and joined later.

use crate::arch::{Facts, Formula};
use crate::image::{Place, SectionId};
use gimli::leb128::write::Leb128;
use ir::Symbol;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Target {
    Symbol(Symbol),
    Section(SectionId),
}

#[derive(Clone, Copy, Debug)]
pub struct Fixup {
    pub offset: u64,
    /// The ELF relocation type.
    pub kind: u32,
    pub target: Target,
    pub addend: i64,
}

#[derive(Default)]
pub struct Chunk {
    pub bytes: Vec<u8>,
    pub fixups: Vec<Fixup>,
}

impl Chunk {
    pub fn len(&self) -> u64 {
        self.bytes.len() as u64
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.fixups.clear();
    }

    pub fn byte(&mut self, byte: u8) {
        self.bytes.push(byte);
    }

    pub fn extend(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// Little-endian, in `size` bytes.
    pub fn integer(&mut self, value: u64, size: u8) {
        self.extend(&value.to_le_bytes()[..size.into()]);
    }

    pub fn patch(&mut self, offset: u64, value: u64, size: u8) {
        self.bytes[offset as usize..][..size.into()].copy_from_slice(&value.to_le_bytes()[..size.into()]);
    }

    pub fn unsigned(&mut self, value: impl Into<u64>) {
        self.extend(Leb128::unsigned(value.into()).bytes());
    }

    pub fn signed(&mut self, value: i64) {
        self.extend(Leb128::signed(value).bytes());
    }

    pub fn string(&mut self, text: &[u8]) {
        self.extend(text);
        self.byte(0);
    }

    /// A field for the linker to fill.
    pub fn relocated(&mut self, kind: u32, size: u8, target: Target, addend: i64) {
        self.fixups.push(Fixup { offset: self.len(), kind, target, addend });
        self.integer(0, size);
    }

    pub fn pointer(&mut self, facts: &Facts, target: Target, addend: i64) {
        self.relocated(absolute(facts, facts.address_size), facts.address_size, target, addend);
    }

    pub fn address(&mut self, facts: &Facts, place: Place) {
        self.pointer(facts, Target::Section(place.section), place.offset as i64);
    }

    /// Where something lies in its section once the linker has joined those of all objects.
    pub fn section_offset(&mut self, facts: &Facts, place: Place) {
        self.integer(0, 4);
        self.patch_section_offset(facts, self.len() - 4, place);
    }

    pub fn patch_section_offset(&mut self, facts: &Facts, offset: u64, place: Place) {
        let (target, addend) = (Target::Section(place.section), place.offset as i64);
        self.fixups.push(Fixup { offset, kind: absolute(facts, 4), target, addend });
    }

    /// Returns where `other` starts.
    pub fn append(&mut self, other: &Chunk) -> u64 {
        let base = self.len();
        self.extend(&other.bytes);
        self.fixups.extend(other.fixups.iter().map(|fixup| Fixup { offset: base + fixup.offset, ..*fixup }));
        base
    }
}

fn absolute(facts: &Facts, size: u8) -> u32 {
    facts.relocation(Formula::Absolute, size).expect("every architecture relocates addresses and 32-bit offsets")
}
