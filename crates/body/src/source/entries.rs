//! Types, namespaces and all else that no code depends on, as a tree that mirrors DWARF's entries. A language that
//! needs another tag or attribute needs no change here.

use super::dwarf::*;
use super::{Declaration, Entry, GlobalIndex, Scope, Source, Variable};
use crate::Symbol;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

#[derive(Clone, PartialEq, Debug)]
pub struct EntryData {
    pub tag: DwTag,
    pub declaration: Declaration,
    /// `DW_AT_type`. `None` is `void`.
    pub ty: Option<Entry>,
    /// In bytes. `None` where it is that of `ty`, or unknown.
    pub size: Option<u64>,
    pub details: Details,
}

/// What an entry, a function or a global says to the debugger alone.
#[derive(Clone, Default, PartialEq, Debug)]
pub struct Details {
    pub attributes: Attributes,
    /// Members, enumerators, parameters and the like. Several entries may list the same child.
    pub children: Vec<Entry>,
}

pub type Attributes = SmallVec<[(DwAt, AttributeValue); 1]>;

#[derive(Clone, PartialEq, Debug)]
pub enum AttributeValue {
    Flag,
    Unsigned(u64),
    Signed(i64),
    String(Box<str>),
    Block(Box<[u8]>),
    /// A DWARF expression that needs no relocation.
    Expression(Box<[u8]>),
    /// An expression whose value is a symbol's address.
    Address(Symbol),
    Entry(Entry),
    Function(Scope),
    /// An artificial variable, such as the length of a variable-length array.
    Variable(Variable),
    Global(GlobalIndex),
}

impl AttributeValue {
    /// A constant in the smallest form that keeps its value.
    pub fn integer(value: i128, is_unsigned: bool) -> Self {
        match (u64::try_from(value), i64::try_from(value)) {
            (_, Ok(value)) if !is_unsigned => AttributeValue::Signed(value),
            (Ok(value), _) => AttributeValue::Unsigned(value),
            _ => AttributeValue::Block(value.to_le_bytes().into()),
        }
    }
}

impl EntryData {
    pub fn new(tag: DwTag) -> Self {
        EntryData { tag, declaration: Declaration::default(), ty: None, size: None, details: Details::default() }
    }

    pub fn base_type(name: String, size: u64, encoding: DwAte) -> Self {
        let declaration = Declaration { name, ..Declaration::default() };
        let mut entry = EntryData { declaration, size: Some(size), ..EntryData::new(DW_TAG_base_type) };
        entry.details.number(DW_AT_encoding, encoding.0);
        entry
    }

    /// Whether its values are represented as those of its `ty` are.
    fn is_transparent(&self) -> bool {
        let names = [DW_TAG_typedef, DW_TAG_template_alias, DW_TAG_enumeration_type];
        let qualifiers = [DW_TAG_const_type, DW_TAG_volatile_type, DW_TAG_restrict_type, DW_TAG_atomic_type];
        names.contains(&self.tag) || qualifiers.contains(&self.tag)
    }
}

impl Details {
    pub fn get(&self, name: DwAt) -> Option<&AttributeValue> {
        self.attributes.iter().find(|attribute| attribute.0 == name).map(|attribute| &attribute.1)
    }

    pub fn has(&self, name: DwAt) -> bool {
        self.get(name).is_some()
    }

    pub fn add(&mut self, name: DwAt, value: impl Into<Option<AttributeValue>>) {
        if let Some(value) = value.into() {
            self.attributes.push((name, value));
        }
    }

    pub fn flag(&mut self, name: DwAt, is_set: bool) {
        self.add(name, is_set.then_some(AttributeValue::Flag));
    }

    pub fn number(&mut self, name: DwAt, value: impl Into<u64>) {
        self.add(name, AttributeValue::Unsigned(value.into()));
    }

    /// Says where a member lies. Only a bit-field has a width.
    pub fn place_member(&mut self, bit_offset: u64, width: Option<u32>) {
        match width {
            Some(bits) => {
                self.number(DW_AT_bit_size, bits);
                self.number(DW_AT_data_bit_offset, bit_offset);
            }
            None => self.number(DW_AT_data_member_location, bit_offset / 8),
        }
    }
}

/// Questions about types.
impl Source {
    /// A type, then what it stands for through typedefs, qualifiers and enumerations.
    fn underlying(&self, ty: Entry) -> impl Iterator<Item = &EntryData> {
        self.follow(ty, EntryData::is_transparent)
    }

    /// The walk is bounded since input may hold a cycle.
    fn follow(&self, ty: Entry, passes: impl Fn(&EntryData) -> bool) -> impl Iterator<Item = &EntryData> {
        let next = move |entry: &&EntryData| entry.ty.filter(|_| passes(entry)).map(|ty| &self.entries[ty]);
        std::iter::successors(Some(&self.entries[ty]), next).take(self.entries.len())
    }

    /// In bytes.
    pub fn size_of(&self, ty: Entry) -> Option<u64> {
        self.underlying(ty).find_map(|entry| entry.size)
    }

    /// `None` unless it is a base type, or stands for one.
    pub fn encoding(&self, ty: Entry) -> Option<DwAte> {
        self.underlying(ty).find_map(|entry| match entry.details.get(DW_AT_encoding)? {
            &AttributeValue::Unsigned(code) => Some(DwAte(code as u8)),
            _ => None,
        })
    }

    pub fn is_signed(&self, ty: Entry) -> bool {
        self.encoding(ty).is_some_and(|encoding| [DW_ATE_signed, DW_ATE_signed_char].contains(&encoding))
    }

    /// Whether it is a struct, class, union, array or vector. All else is a scalar.
    pub fn is_aggregate(&self, ty: Entry) -> bool {
        let tags = [DW_TAG_structure_type, DW_TAG_class_type, DW_TAG_union_type, DW_TAG_array_type];
        self.underlying(ty).any(|entry| tags.contains(&entry.tag))
    }

    /// Whether a value of this type holds one of Rust's enums with fields.
    pub fn has_variants(&self, ty: Entry) -> bool {
        let (mut pending, mut seen) = (vec![ty], FxHashSet::default());
        while let Some(entry) = pending.pop().map(|next| &self.entries[next]) {
            if entry.tag == DW_TAG_variant_part {
                return true;
            }
            let holders = [DW_TAG_structure_type, DW_TAG_union_type, DW_TAG_array_type, DW_TAG_member];
            if holders.contains(&entry.tag) {
                pending.extend(entry.ty.iter().chain(&entry.details.children).filter(|&&inner| seen.insert(inner)));
            }
        }
        false
    }

    pub fn is_rust(&self) -> bool {
        self.unit.as_ref().is_some_and(|unit| unit.language == DW_LANG_Rust.0)
    }

    /// Whether the source cannot change a variable of this type: it is `const`, an array of `const`, or a reference.
    pub fn is_const(&self, ty: Entry) -> bool {
        let tags = [DW_TAG_const_type, DW_TAG_reference_type, DW_TAG_rvalue_reference_type];
        let mut chain = self.follow(ty, |entry| entry.is_transparent() || entry.tag == DW_TAG_array_type);
        chain.any(|entry| tags.contains(&entry.tag))
    }
}
