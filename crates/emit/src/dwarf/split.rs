//! Split DWARF: all that the linker need not see goes into `.dwo` sections, and a skeleton unit tells where they are.
//!
//! Those sections may have no relocations. They are written as usual, and then each address and each string's offset is
//! replaced by an index of the same size, so that nothing moves.

use super::lists::Lists;
use super::tree::{Tree, Written};
use super::{Context, lines, set_length, start_table};
use crate::chunk::{Chunk, Fixup, Target};
use crate::image::{Class, Image, Place, SectionId};
use gimli::constants::*;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

/// The linker leaves such a section out.
pub const EXCLUDED: Class = Class(object::elf::SHT_PROGBITS, object::elf::SHF_EXCLUDE);
/// The size of the header of `.debug_addr`.
const FIRST_ADDRESS: u32 = 8;
/// Where a unit's header has the number that pairs its halves.
const UNIT_ID: u64 = 12;
const SECTIONS: [&str; 7] = ["info", "abbrev", "str", "str_offsets", "loclists", "rnglists", "line"];

pub struct Split<'a> {
    file: &'a str,
    sections: [SectionId; SECTIONS.len()],
    address_section: SectionId,
    string_section: SectionId,
    /// Each with its relocation's type and its addend.
    addresses: IndexSet<(u32, Target, i64), FxBuildHasher>,
    strings: IndexSet<i64, FxBuildHasher>,
}

impl<'a> Split<'a> {
    pub fn new(image: &mut Image, file: &'a str) -> Self {
        Split {
            file,
            sections: SECTIONS.map(|name| image.section(&format!(".debug_{name}.dwo"), EXCLUDED)),
            address_section: image.section(".debug_addr", Class::UNLOADED),
            string_section: image.section(".debug_str", Class::UNLOADED_STRINGS),
            addresses: IndexSet::default(),
            strings: IndexSet::default(),
        }
    }

    pub fn complete_skeleton(&self, context: &Context, skeleton: &mut Tree) {
        skeleton.inline_string(DW_AT_dwo_name, self.file);
        let addresses = Place::start_of(self.address_section).plus(FIRST_ADDRESS);
        skeleton.section_offset(context.facts, DW_AT_addr_base, addresses);
        skeleton.end();
    }

    /// The `.dwo` sections, and the table of addresses that they index.
    pub fn sections(
        &mut self,
        context: &Context,
        skeleton: &mut Written,
        mut unit: Written,
        mut lists: Lists,
        mut macros: Option<(SectionId, Chunk)>,
    ) -> Vec<(SectionId, Chunk)> {
        unit.addresses.sort_unstable();
        self.resolve(context, &mut unit.entries, &unit.addresses);
        for chunk in [&mut lists.locations, &mut lists.ranges].into_iter().chain(macros.as_mut().map(|it| &mut it.1)) {
            self.resolve(context, chunk, &[]);
        }
        use_indices(&mut unit.abbreviations.bytes);
        let id = FxBuildHasher.hash_one((self.file, &unit.entries.bytes, &unit.strings.bytes, &lists.locations.bytes));
        skeleton.entries.patch(UNIT_ID, id, 8);
        unit.entries.patch(UNIT_ID, id, 8);

        let size = context.facts.address_size;
        let [mut addresses, mut offsets] = [[size, 0], [0, 0]].map(|rest| {
            let mut table = Chunk::default();
            start_table(&mut table, context.version);
            table.extend(&rest);
            table
        });
        self.addresses.iter().for_each(|&(kind, target, addend)| addresses.relocated(kind, size, target, addend));
        self.strings.iter().for_each(|&offset| offsets.integer(offset as u64, 4));
        set_length(&mut addresses);
        set_length(&mut offsets);
        let files = lines::table(context, &Chunk::default());
        let contents = [unit.entries, unit.abbreviations, unit.strings, offsets, lists.locations, lists.ranges, files];
        self.sections.into_iter().zip(contents).chain([(self.address_section, addresses)]).chain(macros).collect()
    }

    /// Fills in every field. An address is one of these attributes, or follows the code of an operation or of a list's entry.
    fn resolve(&mut self, context: &Context, chunk: &mut Chunk, attributes: &[u64]) {
        for Fixup { offset, kind, target, addend } in std::mem::take(&mut chunk.fixups) {
            match target {
                Target::Section(section) if section == self.string_section => {
                    chunk.patch(offset, self.strings.insert_full(addend).0 as u64, 4);
                }
                Target::Section(section) if context.image.sections[section].name.starts_with(".debug_") => {
                    chunk.patch(offset, addend as u64, 4);
                }
                _ => {
                    let (index, size) =
                        (self.addresses.insert_full((kind, target, addend)).0, context.facts.address_size);
                    // LEB128, padded.
                    let byte = |at: u8| (index >> (7 * at)) as u8 & 0x7f | if at + 1 < size { 0x80 } else { 0 };
                    (0..size).for_each(|at| chunk.bytes[offset as usize + usize::from(at)] = byte(at));
                    if attributes.binary_search(&offset).is_err() {
                        let code = &mut chunk.bytes[offset as usize - 1];
                        *code = indexed(*code);
                    }
                }
            }
        }
    }
}

fn indexed(code: u8) -> u8 {
    match DwOp(code) {
        op if op == DW_OP_addr => DW_OP_addrx.0,
        // gdb before version 15 lacks the standard name.
        op if op == DW_OP_const4u || op == DW_OP_const8u => DW_OP_GNU_const_index.0,
        _ if code == DW_LLE_start_length.0 => DW_LLE_startx_length.0,
        _ if code == DW_RLE_base_address.0 => DW_RLE_base_addressx.0,
        _ => unreachable!("nothing else takes an address"),
    }
}

/// Changes the forms of addresses and strings in a table of abbreviations.
fn use_indices(table: &mut [u8]) {
    let mut numbers = table.split_inclusive_mut(|byte| byte & 0x80 == 0);
    // Each has a code, a tag and a flag for children, and then pairs of an attribute and its form.
    while numbers.nth(2).is_some() {
        while let Some([form]) = numbers.nth(1).filter(|form| form != &[0]) {
            *form = match DwForm((*form).into()) {
                old if old == DW_FORM_addr => DW_FORM_addrx.0 as u8,
                old if old == DW_FORM_strp => DW_FORM_strx4.0 as u8,
                _ => *form,
            };
        }
    }
}
