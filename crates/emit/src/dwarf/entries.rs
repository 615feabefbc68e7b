//! Writes the source's tree of entries: types, members, namespaces, declarations and imports.

use super::nesting::Nesting;
use super::tree::{Key, Tree};
use super::{Context, globals};
use crate::chunk::Chunk;
use body::source::{AttributeValue, Details, Entry, EntryData, Source, Variable};
use cranelift_entity::SecondaryMap;
use gimli::constants::*;

/// Where entries are being written. The references of a variable-length array depend on the instance that it is in.
pub trait Surroundings<'a> {
    fn ty(&mut self, ty: Entry) -> Key {
        Key::Entry(ty)
    }

    fn variable(&self, _: Variable) -> Option<Key> {
        None
    }

    /// Writes what is declared in an entry without being among its children.
    fn write_nested(&mut self, _: &mut Tree<'a>, _: Entry) {}
}

/// Outside any instance, where no length is known.
pub struct Shared;

impl Surroundings<'_> for Shared {}

/// The variable-length arrays, and the types that lead to one.
pub fn find_variable(source: &Source) -> SecondaryMap<Entry, bool> {
    let is_bound =
        |&child: &Entry| matches!(source.entries[child].details.get(DW_AT_count), Some(AttributeValue::Variable(_)));
    let is_seed = |data: &EntryData| data.tag == DW_TAG_array_type && data.details.children.iter().any(is_bound);
    let mut pending: Vec<_> = source.entries.iter().filter(|(_, data)| is_seed(data)).map(|(entry, _)| entry).collect();
    let mut users: SecondaryMap<Entry, Vec<Entry>> = SecondaryMap::new();
    if !pending.is_empty() {
        source.entries.iter().for_each(|(entry, data)| data.ty.into_iter().for_each(|ty| users[ty].push(entry)));
    }
    let mut is_variable = SecondaryMap::new();
    while let Some(ty) = pending.pop() {
        is_variable[ty] = true;
        pending.append(&mut users[ty]);
    }
    is_variable
}

/// Gives the open entry a type, unless that is `void`.
pub fn refer<'a>(tree: &mut Tree, ty: Option<Entry>, around: &mut impl Surroundings<'a>) {
    if let Some(ty) = ty {
        tree.reference(DW_AT_type, around.ty(ty));
    }
}

/// Writes an entry with all that lies in it. [`Nesting`] bounds the depth.
pub fn write<'a>(context: &Context<'a>, tree: &mut Tree<'a>, entry: Entry, around: &mut impl Surroundings<'a>) {
    begin(context, tree, entry, around);
    for (index, &child) in context.source.entries[entry].details.children.iter().enumerate() {
        if context.nesting.lies_at(child, entry, index) {
            tree.define(Key::Entry(child));
            write(context, tree, child, around);
        } else {
            write_copy(context, tree, child, around);
        }
    }
    around.write_nested(tree, entry);
    tree.end();
}

/// Writes a child that other entries list too, such as a template's parameter.
pub fn write_copy<'a>(context: &Context<'a>, tree: &mut Tree<'a>, entry: Entry, around: &mut impl Surroundings<'a>) {
    begin(context, tree, entry, around);
    for &leaf in Nesting::copied_children(&context.source.entries[entry]) {
        begin(context, tree, leaf, around);
        tree.end();
    }
    tree.end();
}

fn begin<'a>(context: &Context<'a>, tree: &mut Tree<'a>, entry: Entry, around: &mut impl Surroundings<'a>) {
    let data = &context.source.entries[entry];
    tree.begin(data.tag);
    context.declaration(tree, &data.declaration);
    refer(tree, data.ty, around);
    // gdb takes a declaration with a size for the definition.
    let is_plain_array = data.tag == DW_TAG_array_type && !data.details.has(DW_AT_GNU_vector);
    if let Some(size) = data.size.filter(|_| !is_plain_array && !data.details.has(DW_AT_declaration)) {
        tree.number(DW_AT_byte_size, size);
    }
    attributes(context, tree, &data.details, around);
}

pub fn attributes<'a>(context: &Context, tree: &mut Tree<'a>, details: &'a Details, around: &impl Surroundings<'a>) {
    for &(name, ref value) in &details.attributes {
        match value {
            AttributeValue::Flag => tree.flag(name, true),
            &AttributeValue::Unsigned(number) => tree.number(name, number),
            &AttributeValue::Signed(number) => tree.signed(name, number),
            AttributeValue::String(text) => tree.string(name, text.as_bytes()),
            AttributeValue::Block(bytes) => tree.block(name, bytes),
            AttributeValue::Expression(bytes) => {
                tree.expression(name, &Chunk { bytes: bytes.to_vec(), fixups: Vec::new() })
            }
            &AttributeValue::Address(symbol) => {
                if let Some(mut address) = globals::address(context, symbol, 0) {
                    address.byte(DW_OP_stack_value.0);
                    tree.expression(name, &address);
                }
            }
            &AttributeValue::Variable(variable) => {
                around.variable(variable).into_iter().for_each(|key| tree.reference(name, key))
            }
            AttributeValue::Entry(_) | AttributeValue::Function(_) | AttributeValue::Global(_) => {
                Key::of(value).into_iter().for_each(|key| tree.reference(name, key))
            }
        }
    }
}
