//! Entries for the types of C.

use super::Context;
use super::tree::{Key, Tree};
use body::source::{Count, Member, Source, SourceType, TypeKind, Variable};
use cranelift_entity::SecondaryMap;
use gimli::constants::*;

/// Where a type's references lead. Those of a variable-length array depend on the instance that it is in.
pub trait Surroundings {
    fn ty(&mut self, ty: SourceType) -> Key;
    fn count(&self, variable: Variable) -> Option<Key>;
}

/// Outside any instance, where no length is known.
pub struct Shared;

impl Surroundings for Shared {
    fn ty(&mut self, ty: SourceType) -> Key {
        Key::Type(ty)
    }

    fn count(&self, _: Variable) -> Option<Key> {
        None
    }
}

/// The variable-length arrays, and the types that lead to one through pointers, qualifiers, typedefs and arrays.
pub fn find_variable(source: &Source) -> SecondaryMap<SourceType, bool> {
    let mut users: SecondaryMap<SourceType, Vec<SourceType>> = SecondaryMap::new();
    let mut pending = Vec::new();
    for (ty, data) in &source.types {
        if let TypeKind::Derived(_, Some(base)) | TypeKind::Array { element: Some(base), .. } = data.kind {
            users[base].push(ty);
        }
        if let TypeKind::Array { counts, .. } = &data.kind
            && counts.iter().any(|count| matches!(count, Count::Variable(_)))
        {
            pending.push(ty);
        }
    }
    let mut is_variable = SecondaryMap::new();
    while let Some(ty) = pending.pop() {
        is_variable[ty] = true;
        pending.append(&mut users[ty]);
    }
    is_variable
}

/// Gives the open entry a type, unless that is `void`.
pub fn refer(tree: &mut Tree, ty: Option<SourceType>, surroundings: &mut impl Surroundings) {
    if let Some(ty) = ty {
        tree.reference(DW_AT_type, surroundings.ty(ty));
    }
}

pub fn write<'a>(context: &Context<'a>, tree: &mut Tree<'a>, ty: SourceType, surroundings: &mut impl Surroundings) {
    let data = &context.source.types[ty];
    let (tag, has_size) = match data.kind {
        TypeKind::Base(_) => (DW_TAG_base_type, true),
        TypeKind::Derived(tag, _) => (DwTag(tag), DwTag(tag) == DW_TAG_pointer_type),
        TypeKind::Record { is_union, ref members } => {
            (if is_union { DW_TAG_union_type } else { DW_TAG_structure_type }, members.is_some())
        }
        TypeKind::Enum { ref values, .. } => (DW_TAG_enumeration_type, values.is_some()),
        TypeKind::Array { is_vector, .. } => (DW_TAG_array_type, is_vector),
        TypeKind::Function { .. } => (DW_TAG_subroutine_type, false),
    };
    tree.begin(tag);
    context.declaration(tree, &data.declaration);
    // An empty struct is complete, and so must have a size.
    let size = data.size.or(matches!(data.kind, TypeKind::Record { .. }).then_some(0));
    if let Some(size) = size.filter(|_| has_size) {
        tree.number(DW_AT_byte_size, size);
    }
    if let Some(align) = data.align {
        tree.number(DW_AT_alignment, align);
    }
    match &data.kind {
        &TypeKind::Base(encoding) => tree.number(DW_AT_encoding, encoding),
        &TypeKind::Derived(_, base) => refer(tree, base, surroundings),
        TypeKind::Record { members, .. } => {
            tree.flag(DW_AT_declaration, members.is_none());
            members.iter().flatten().for_each(|member| write_member(context, tree, member));
        }
        TypeKind::Enum { base, is_unsigned, values } => {
            refer(tree, *base, surroundings);
            tree.flag(DW_AT_declaration, values.is_none());
            for (name, value) in values.iter().flatten() {
                write_enumerator(tree, name, *value, *is_unsigned);
            }
        }
        TypeKind::Array { element, counts, is_vector } => {
            refer(tree, *element, surroundings);
            tree.flag(DW_AT_GNU_vector, *is_vector);
            for &count in counts {
                tree.begin(DW_TAG_subrange_type);
                match count {
                    Count::Fixed(count) => tree.number(DW_AT_count, count),
                    Count::Variable(variable) => {
                        surroundings.count(variable).into_iter().for_each(|key| tree.reference(DW_AT_count, key))
                    }
                    Count::Unknown => {}
                }
                tree.end();
            }
        }
        TypeKind::Function { result, parameters, is_variadic, is_prototyped } => {
            refer(tree, *result, surroundings);
            tree.flag(DW_AT_prototyped, *is_prototyped);
            for &parameter in parameters {
                tree.begin(DW_TAG_formal_parameter);
                refer(tree, Some(parameter), surroundings);
                tree.end();
            }
            write_ellipsis(tree, *is_variadic);
        }
    }
    tree.end();
}

pub fn write_ellipsis(tree: &mut Tree, is_variadic: bool) {
    if is_variadic {
        tree.begin(DW_TAG_unspecified_parameters);
        tree.end();
    }
}

fn write_member<'a>(context: &Context<'a>, tree: &mut Tree<'a>, member: &'a Member) {
    tree.begin(DW_TAG_member);
    context.declaration(tree, &member.declaration);
    refer(tree, member.ty, &mut Shared);
    match member.bit_size {
        Some(bits) => {
            tree.number(DW_AT_bit_size, bits);
            tree.number(DW_AT_data_bit_offset, member.bit_offset);
        }
        None => tree.number(DW_AT_data_member_location, member.bit_offset / 8),
    }
    tree.end();
}

fn write_enumerator<'a>(tree: &mut Tree<'a>, name: &'a str, value: i128, is_unsigned: bool) {
    tree.begin(DW_TAG_enumerator);
    tree.string(DW_AT_name, name.as_bytes());
    match (u64::try_from(value), i64::try_from(value)) {
        (Ok(value), _) if is_unsigned => tree.number(DW_AT_const_value, value),
        (_, Ok(value)) => tree.signed(DW_AT_const_value, value),
        (Ok(value), _) => tree.number(DW_AT_const_value, value),
        _ => tree.block(DW_AT_const_value, &value.to_le_bytes()),
    }
    tree.end();
}
