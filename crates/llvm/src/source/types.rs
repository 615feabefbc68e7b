//! The source's types.

use super::{Description, dwarf};
use crate::cursor::Cursor;
use crate::metadata::{Kind, Node, reference};
use ir::source::{Count, Declaration, Member, TypeData, TypeKind};

impl<'a> Description<'a> {
    pub(super) fn type_data(&self, node: &Node<'a>) -> TypeData {
        let base = self.ty(node, "baseType");
        let is_defined = !node.has_flag("flags", "DIFlagFwdDecl");
        let elements = || self.metadata.list(node.field("elements")).map(|item| self.metadata.node_at(item));
        let kind = match (node.name, node.word("tag")) {
            (b"DIBasicType", _) => TypeKind::Base(dwarf::encoding(node.word("encoding"))),
            (b"DISubroutineType", _) => self.function_type(node),
            (b"DIDerivedType", tag) => TypeKind::Derived(dwarf::derived_tag(tag), base),
            (_, b"DW_TAG_array_type") => TypeKind::Array {
                element: base,
                counts: elements().map(|range| self.count(&range)).collect(),
                is_vector: node.has_flag("flags", "DIFlagVector"),
            },
            (_, b"DW_TAG_enumeration_type") => TypeKind::Enum {
                base,
                is_unsigned: elements().any(|value| value.is_true("isUnsigned")),
                values: is_defined.then(|| elements().filter_map(|value| enumerator(&value)).collect()),
            },
            (_, tag) => TypeKind::Record {
                is_union: tag == b"DW_TAG_union_type",
                members: is_defined.then(|| elements().filter_map(|member| self.member(&member)).collect()),
            },
        };
        // LLVM leaves out a size of zero.
        let is_sized = match &kind {
            TypeKind::Record { members, .. } => members.is_some(),
            TypeKind::Array { counts, .. } => counts.contains(&Count::Fixed(0)),
            _ => false,
        };
        TypeData {
            declaration: self.declaration(node),
            size: node.number("size").map(|bits| bits.div_ceil(8)).or(is_sized.then_some(0)),
            align: Some(node.small("align") / 8).filter(|&bytes| bytes != 0),
            kind,
        }
    }

    /// The list holds the result, then the parameters, then `null` for `...`. With only that `null` it is `()`.
    fn function_type(&self, node: &Node<'a>) -> TypeKind {
        let ty = |item: Cursor| self.entity(reference(item), Kind::Type);
        let types: Vec<_> = self.metadata.list(node.field("types")).map(ty).collect();
        TypeKind::Function {
            result: types.first().copied().flatten(),
            parameters: types.iter().skip(1).flatten().copied().collect(),
            is_variadic: matches!(types[..], [_, .., None]),
            is_prototyped: !matches!(types[..], [_, None]),
        }
    }

    fn count(&self, range: &Node) -> Count {
        let variable = self.entity(range.reference("count"), Kind::Variable).map(Count::Variable);
        range.number("count").map(Count::Fixed).or(variable).unwrap_or(Count::Unknown)
    }

    fn member(&self, node: &Node) -> Option<Member> {
        let is_field = node.word("tag") == b"DW_TAG_member" && !node.has_flag("flags", "DIFlagStaticMember");
        is_field.then(|| Member {
            declaration: Declaration { scope: None, ..self.declaration(node) },
            ty: self.ty(node, "baseType"),
            bit_offset: node.number("offset").unwrap_or(0),
            bit_size: node.has_flag("flags", "DIFlagBitField").then(|| node.small("size")),
        })
    }
}

fn enumerator(node: &Node) -> Option<(String, i128)> {
    Some((node.string("name"), node.field("value")?.integer().ok()? as i128))
}
