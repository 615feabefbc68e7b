//! Reads the `typeN` lines of older text, which knew only C's types, into entries.

use crate::source::dwarf::*;
use crate::source::{AttributeValue, Declaration, Entry, EntryData, Source, Variable};
use crate::text::syntax::variants;
use crate::text::{Parsed, Parser, Printer, Text, is_spelling};
use crate::text_fields;
use cranelift_entity::PrimaryMap;

pub const PREFIX: &str = "type";

body::entities! {
    OldType "type";
}

#[derive(Default)]
pub struct OldTypes(PrimaryMap<OldType, TypeData>);

struct TypeData {
    declaration: Declaration,
    size: Option<u64>,
    align: Option<u32>,
    kind: Kind,
}

#[derive(PartialEq)]
enum Kind {
    Base(u8),
    Derived(u16, Option<Entry>),
    Record { is_union: bool, members: Option<Vec<Member>> },
    Enum { base: Option<Entry>, is_unsigned: bool, values: Option<Vec<(String, i128)>> },
    Array { element: Option<Entry>, counts: Vec<Count>, is_vector: bool },
    Function { result: Option<Entry>, parameters: Vec<Entry>, is_variadic: bool, is_prototyped: bool },
}

#[derive(PartialEq)]
struct Member {
    declaration: Declaration,
    ty: Option<Entry>,
    bit_offset: u64,
    bit_size: Option<u32>,
}

#[derive(PartialEq)]
enum Count {
    Unknown,
    Fixed(u64),
    Variable(Variable),
}

text_fields!(TypeData { size, align, kind = Kind::Base(DW_ATE_signed.0) } flat declaration);
text_fields!(Member { ty, bit_offset, bit_size } flat declaration);
variants!(Count "a count" { Unknown, Fixed(count), Variable(variable) });
variants!(Kind "a kind of type" {
    Base(encoding), Derived(tag, base), Record { is_union, members }, Enum { base, is_unsigned, values },
    Array { element, counts, is_vector }, Function { result, parameters, is_variadic, is_prototyped }
});

impl OldTypes {
    /// Reads the line, if it is one of these.
    pub fn read(&mut self, input: &mut Parser) -> Parsed<bool> {
        input.entry(PREFIX, &mut self.0, Text::parse_bare)
    }

    /// Each type becomes the entry of the same number. Their children come after them all.
    pub fn migrate(self, input: &mut Parser, source: &mut Source) -> Parsed<()> {
        input.close_table(PREFIX, self.0.len())?;
        if self.0.is_empty() {
            return Ok(());
        }
        if !source.entries.is_empty() {
            return input.fail("the text has both `type` and `entry` lines");
        }
        let (entries, children): (Vec<_>, Vec<_>) = self.0.into_iter().map(|(_, old)| convert(old)).unzip();
        source.entries = entries.into();
        for (entry, children) in source.entries.keys().zip(children) {
            source.entries[entry].details.children = children.into_iter().map(|it| source.entries.push(it)).collect();
        }
        for function in source.scopes.values_mut().filter_map(|scope| scope.function.as_mut()) {
            let ty = function.ty.and_then(|ty| source.entries.get(ty));
            function.details.flag(DW_AT_prototyped, ty.is_some_and(|ty| ty.details.has(DW_AT_prototyped)));
        }
        Ok(())
    }
}

fn convert(TypeData { declaration, size, align, kind }: TypeData) -> (EntryData, Vec<EntryData>) {
    let mut entry = EntryData { declaration, size, ..EntryData::new(DW_TAG_base_type) };
    let (details, mut children) = (&mut entry.details, Vec::new());
    details.add(DW_AT_alignment, align.map(|bytes| AttributeValue::Unsigned(bytes.into())));
    match kind {
        Kind::Base(encoding) => details.number(DW_AT_encoding, encoding),
        Kind::Derived(tag, base) => (entry.tag, entry.ty) = (DwTag(tag), base),
        Kind::Record { is_union, members } => {
            entry.tag = if is_union { DW_TAG_union_type } else { DW_TAG_structure_type };
            entry.size = size.or(members.is_some().then_some(0));
            details.flag(DW_AT_declaration, members.is_none());
            children.extend(members.into_iter().flatten().map(member));
        }
        Kind::Enum { base, is_unsigned, values } => {
            (entry.tag, entry.ty) = (DW_TAG_enumeration_type, base);
            details.flag(DW_AT_declaration, values.is_none());
            for (name, value) in values.into_iter().flatten() {
                let mut enumerator = EntryData::new(DW_TAG_enumerator);
                enumerator.declaration.name = name;
                enumerator.details.add(DW_AT_const_value, AttributeValue::integer(value, is_unsigned));
                children.push(enumerator);
            }
        }
        Kind::Array { element, counts, is_vector } => {
            (entry.tag, entry.ty) = (DW_TAG_array_type, element);
            details.flag(DW_AT_GNU_vector, is_vector);
            children.extend(counts.into_iter().map(subrange));
        }
        Kind::Function { result, parameters, is_variadic, is_prototyped } => {
            (entry.tag, entry.ty) = (DW_TAG_subroutine_type, result);
            details.flag(DW_AT_prototyped, is_prototyped);
            let parameter = |ty| EntryData { ty: Some(ty), ..EntryData::new(DW_TAG_formal_parameter) };
            children.extend(parameters.into_iter().map(parameter));
            children.extend(is_variadic.then(|| EntryData::new(DW_TAG_unspecified_parameters)));
        }
    }
    (entry, children)
}

fn member(Member { declaration, ty, bit_offset, bit_size }: Member) -> EntryData {
    let mut entry = EntryData { declaration, ty, ..EntryData::new(DW_TAG_member) };
    entry.details.place_member(bit_offset, bit_size);
    entry
}

fn subrange(count: Count) -> EntryData {
    let mut entry = EntryData::new(DW_TAG_subrange_type);
    match count {
        Count::Unknown => {}
        Count::Fixed(count) => entry.details.number(DW_AT_count, count),
        Count::Variable(variable) => entry.details.add(DW_AT_count, AttributeValue::Variable(variable)),
    }
    entry
}
