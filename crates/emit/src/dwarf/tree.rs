//! Debugging entries as bytes. All that depends on other trees has a fixed size and is filled in last, so trees are
//! written in parallel and joined by copying.

use super::lists::Bases;
use crate::arch::Facts;
use crate::chunk::Chunk;
use crate::image::{Place, SectionId};
use body::Symbol;
use body::source::{AttributeValue, Entry, GlobalIndex, Scope, Variable};
use gimli::constants::*;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// From here on, abbreviation codes take two bytes of LEB128. LLVM misreads a smaller code that is padded.
const FIRST_CODE: u64 = 128;

/// One region of one compiled function.
pub type Instance = (Symbol, u32);

/// Names an entry that others refer to.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Key {
    Entry(Entry),
    Global(GlobalIndex),
    Function(Symbol),
    /// A function whose address a debugger finds by name, since the linker may choose another copy.
    Linked(Symbol),
    /// A function apart from its code, for imports to name and local types to lie in.
    Declaration(Scope),
    /// What the inlined copies of a function share.
    Abstract(Scope),
    AbstractParameter(Variable),
    /// A type that depends on the variables of one instance.
    VariableType(Instance, Entry),
    Variable(Instance, Variable),
}

impl Key {
    /// What an attribute refers to, if that is the same in every instance.
    pub fn of(value: &AttributeValue) -> Option<Key> {
        match *value {
            AttributeValue::Entry(entry) => Some(Key::Entry(entry)),
            AttributeValue::Function(scope) => Some(Key::Declaration(scope)),
            AttributeValue::Global(index) => Some(Key::Global(index)),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
enum Link<'a> {
    Abbreviation(u32),
    String(&'a [u8]),
    Entry(Key),
    Address,
    Locations(u32),
    Ranges(u32),
}

#[derive(Default)]
pub struct Tree<'a> {
    bytes: Chunk,
    links: Vec<(u32, Link<'a>)>,
    offsets: FxHashMap<Key, u32>,
    abbreviations: IndexSet<Vec<u8>, FxBuildHasher>,
    /// Where the entry starts that is still taking attributes.
    open: Option<u32>,
    tag: u16,
    attributes: Chunk,
}

pub struct Written {
    pub entries: Chunk,
    pub abbreviations: Chunk,
    pub strings: Chunk,
    /// Where the attributes lie that are addresses.
    pub addresses: Vec<u64>,
}

impl<'a> Tree<'a> {
    /// The bytes before the first entry.
    pub fn header(&mut self) -> &mut Chunk {
        &mut self.bytes
    }

    /// Names the next entry. Of several with one key, references lead to the first.
    pub fn define(&mut self, key: Key) {
        self.offsets.entry(key).or_insert(self.bytes.len() as u32);
    }

    pub fn defines(&self, key: Key) -> bool {
        self.offsets.contains_key(&key)
    }

    /// Starts an entry. Its attributes follow, then its children, then `end`.
    pub fn begin(&mut self, tag: DwTag) {
        self.seal(DW_CHILDREN_yes);
        (self.open, self.tag) = (Some(self.bytes.len() as u32), tag.0);
        self.bytes.integer(0, 2);
    }

    pub fn end(&mut self) {
        if self.open.is_none() {
            self.bytes.byte(0);
        }
        self.seal(DW_CHILDREN_no);
    }

    /// Gives the open entry its abbreviation.
    fn seal(&mut self, children: DwChildren) {
        let Some(start) = self.open.take() else { return };
        self.attributes.integer(self.tag.into(), 2);
        self.attributes.byte(children.0);
        let shape = &self.attributes.bytes;
        let index = self.abbreviations.get_index_of(shape);
        let index = index.unwrap_or_else(|| self.abbreviations.insert_full(shape.clone()).0);
        self.links.push((start, Link::Abbreviation(index as u32)));
        self.attributes.clear();
    }

    fn attribute(&mut self, name: DwAt, form: DwForm) -> &mut Chunk {
        self.attributes.unsigned(name.0);
        self.attributes.unsigned(form.0);
        &mut self.bytes
    }

    fn link(&mut self, name: DwAt, form: DwForm, link: Link<'a>) {
        self.links.push((self.bytes.len() as u32, link));
        self.attribute(name, form).integer(0, 4);
    }

    pub fn flag(&mut self, name: DwAt, is_set: bool) {
        if is_set {
            self.attribute(name, DW_FORM_flag_present);
        }
    }

    pub fn number(&mut self, name: DwAt, value: impl Into<u64>) {
        self.attribute(name, DW_FORM_udata).unsigned(value);
    }

    pub fn signed(&mut self, name: DwAt, value: i64) {
        self.attribute(name, DW_FORM_sdata).signed(value);
    }

    pub fn block(&mut self, name: DwAt, contents: &[u8]) {
        let bytes = self.attribute(name, DW_FORM_block);
        bytes.unsigned(contents.len() as u64);
        bytes.extend(contents);
    }

    pub fn string(&mut self, name: DwAt, text: &'a [u8]) {
        self.link(name, DW_FORM_strp, Link::String(text));
    }

    pub fn inline_string(&mut self, name: DwAt, text: &str) {
        self.attribute(name, DW_FORM_string).string(text.as_bytes());
    }

    pub fn reference(&mut self, name: DwAt, key: Key) {
        self.link(name, DW_FORM_ref4, Link::Entry(key));
    }

    pub fn address(&mut self, facts: &Facts, name: DwAt, place: Place) {
        self.links.push((self.bytes.len() as u32, Link::Address));
        self.attribute(name, DW_FORM_addr).address(facts, place);
    }

    pub fn null_address(&mut self, facts: &Facts, name: DwAt) {
        self.attribute(name, DW_FORM_addr).integer(0, facts.address_size);
    }

    pub fn extent(&mut self, facts: &Facts, start: Place, size: u32) {
        self.address(facts, DW_AT_low_pc, start);
        self.attribute(DW_AT_high_pc, DW_FORM_data4).integer(size.into(), 4);
    }

    pub fn expression(&mut self, name: DwAt, expression: &Chunk) {
        let bytes = self.attribute(name, DW_FORM_exprloc);
        bytes.unsigned(expression.len());
        bytes.append(expression);
    }

    pub fn section_offset(&mut self, facts: &Facts, name: DwAt, place: Place) {
        self.attribute(name, DW_FORM_sec_offset).section_offset(facts, place);
    }

    /// `list` is an offset in the lists that go with this tree.
    pub fn locations(&mut self, name: DwAt, list: u32) {
        self.link(name, DW_FORM_sec_offset, Link::Locations(list));
    }

    pub fn ranges(&mut self, name: DwAt, list: u32) {
        self.link(name, DW_FORM_sec_offset, Link::Ranges(list));
    }

    /// Adds another tree's entries as children of the current one. Its lists now start at `bases`.
    pub fn append(&mut self, other: Tree<'a>, bases: Bases) {
        self.seal(DW_CHILDREN_yes);
        let base = self.bytes.append(&other.bytes) as u32;
        let renumbered: Vec<u32> =
            other.abbreviations.into_iter().map(|shape| self.abbreviations.insert_full(shape).0 as u32).collect();
        self.links.extend(other.links.into_iter().map(|(offset, link)| {
            let link = match link {
                Link::Abbreviation(index) => Link::Abbreviation(renumbered[index as usize]),
                Link::Locations(list) => Link::Locations(bases.locations + list),
                Link::Ranges(list) => Link::Ranges(bases.ranges + list),
                Link::String(_) | Link::Entry(_) | Link::Address => link,
            };
            (base + offset, link)
        }));
        for (key, offset) in other.offsets {
            self.offsets.entry(key).or_insert(base + offset);
        }
    }

    /// The keys that are defined, in no order.
    pub fn definitions(&self) -> impl Iterator<Item = Key> {
        self.offsets.keys().copied()
    }

    pub fn references(&self) -> impl Iterator<Item = Key> {
        self.links.iter().filter_map(|link| if let Link::Entry(key) = link.1 { Some(key) } else { None })
    }

    pub fn finish(self, facts: &Facts, string_section: SectionId, locations: SectionId, ranges: SectionId) -> Written {
        let (mut entries, mut strings) = (self.bytes, Chunk::default());
        let (mut string_offsets, mut addresses) = (FxHashMap::default(), Vec::new());
        for (offset, link) in self.links {
            let offset = offset.into();
            match link {
                Link::Abbreviation(index) => {
                    let code = FIRST_CODE + u64::from(index);
                    entries.patch(offset, 0x80 | (code & 0x7f) | (code >> 7) << 8, 2);
                }
                Link::Entry(key) => entries.patch(offset, self.offsets[&key].into(), 4),
                Link::Address => addresses.push(offset),
                Link::String(text) => {
                    let start = *string_offsets.entry(text).or_insert_with(|| {
                        strings.string(text);
                        strings.len() - text.len() as u64 - 1
                    });
                    entries.patch_section_offset(facts, offset, Place::start_of(string_section).plus(start));
                }
                Link::Locations(list) => {
                    entries.patch_section_offset(facts, offset, Place::start_of(locations).plus(list))
                }
                Link::Ranges(list) => entries.patch_section_offset(facts, offset, Place::start_of(ranges).plus(list)),
            }
        }
        let mut abbreviations = Chunk::default();
        for (code, shape) in (FIRST_CODE..).zip(&self.abbreviations) {
            let (attributes, &[low, high, children]) = shape.split_last_chunk().expect("`seal` adds these");
            abbreviations.unsigned(code);
            abbreviations.unsigned(u16::from_le_bytes([low, high]));
            abbreviations.byte(children);
            abbreviations.extend(attributes);
            abbreviations.extend(&[0, 0]);
        }
        abbreviations.byte(0);
        Written { entries, abbreviations, strings, addresses }
    }
}
