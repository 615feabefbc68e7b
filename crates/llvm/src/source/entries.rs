//! Types, members, namespaces, declarations and imports. Most fields of a node are one attribute of its entry.

use super::Description;
use crate::decode::constants::literal;
use crate::decode::cursor::{Cursor, decimal, decode};
use crate::decode::metadata::{Kind, Node, flags, reference, string};
use crate::decode::symbols::Symbols;
use crate::limits;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use ir::Type;
use ir::source::dwarf::*;
use ir::source::{AttributeValue, Details, Entry, EntryData};
use rayon::prelude::*;

type Entries = PrimaryMap<Entry, EntryData>;

/// Reads the entries for these nodes, which are numbered already, and adds those that no node stands for.
pub fn read<'a>(description: &Description<'a>, symbols: &Symbols<'a>, nodes: &[u32]) -> Entries {
    let reader = Reader { description, symbols };
    let read = |&node: &u32| reader.entry(&description.metadata.node(node));
    let mut entries: Entries = nodes.par_iter().map(read).collect::<Vec<_>>().into();
    let with_tag = |entries: &Entries, tag| -> Vec<_> {
        entries.iter().zip(nodes).filter(|it| it.0.1.tag == tag).map(|((entry, _), &node)| (entry, node)).collect()
    };

    let mut parameters = Parameters::default();
    for (entry, node) in with_tag(&entries, DW_TAG_subroutine_type) {
        parameters.add_to(&mut entries, entry, reader.signature(&description.metadata.node(node)));
    }
    for (entry, _) in with_tag(&entries, DW_TAG_subprogram) {
        take_signature(&mut entries, entry);
    }
    for (entry, node) in with_tag(&entries, DW_TAG_variant_part) {
        reader.add_variants(&mut entries, entry, &description.metadata.node(node));
    }
    entries
}

struct Reader<'a, 'b> {
    description: &'b Description<'a>,
    symbols: &'b Symbols<'a>,
}

impl<'a> Reader<'a, '_> {
    #[expect(non_upper_case_globals, reason = "the names are DWARF's")]
    fn entry(&self, node: &Node<'a>) -> EntryData {
        let description = self.description;
        let mut entry = EntryData {
            tag: tag(node),
            declaration: description.declaration(node),
            ty: description.entry(node, "baseType").or_else(|| description.entry(node, "type")),
            size: node.number("size").map(|bits| bits.div_ceil(8)),
            details: details(description, node),
        };
        let details = &mut entry.details;
        match entry.tag {
            // LLVM leaves out a size of zero.
            DW_TAG_base_type | DW_TAG_structure_type | DW_TAG_class_type | DW_TAG_union_type => {
                entry.size = entry.size.or((!details.has(DW_AT_declaration)).then_some(0))
            }
            DW_TAG_array_type if entry.size.is_none() => {
                let metadata = description.metadata;
                let mut counts = metadata.list(node.field("elements")).map(|it| metadata.node_at(it).number("count"));
                entry.size = counts.any(|count| count == Some(0)).then_some(0);
            }
            DW_TAG_variable | DW_TAG_member if node.has_flag("flags", "DIFlagStaticMember") => {
                details.flag(DW_AT_external, true);
                details.flag(DW_AT_declaration, true);
                details.add(DW_AT_const_value, self.constant(node.field("extraData"), node.reference("baseType")));
            }
            DW_TAG_inheritance if details.has(DW_AT_virtuality) => {
                details.add(DW_AT_data_member_location, virtual_base(node.number("offset").unwrap_or(0)))
            }
            DW_TAG_member | DW_TAG_inheritance => {
                let width = node.has_flag("flags", "DIFlagBitField").then(|| node.small("size"));
                details.place_member(node.number("offset").unwrap_or(0), width);
                entry.size = None;
            }
            DW_TAG_variable | DW_TAG_subprogram => {
                let is_local = node.is_true("isLocal") || node.has_flag("spFlags", "DISPFlagLocalToUnit");
                details.flag(DW_AT_external, !is_local);
                details.flag(DW_AT_declaration, true);
            }
            DW_TAG_friend => details.add(DW_AT_friend, entry.ty.take().map(AttributeValue::Entry)),
            DW_TAG_ptr_to_member_type => {
                details.add(DW_AT_containing_type, description.entry(node, "extraData").map(AttributeValue::Entry))
            }
            DW_TAG_enumerator => {
                let value = node.field("value").and_then(|mut value| value.integer().ok());
                let is_unsigned = node.is_true("isUnsigned");
                details.add(DW_AT_const_value, value.map(|bits| AttributeValue::integer(bits as i128, is_unsigned)));
            }
            DW_TAG_template_value_parameter => match self.address(node.field("value")) {
                Some(address) => details.add(DW_AT_location, address),
                None => details.add(DW_AT_const_value, self.constant(node.field("value"), node.reference("type"))),
            },
            DW_TAG_GNU_template_template_param => {
                let name = node.field("value").and_then(string);
                details.add(DW_AT_GNU_template_name, name.map(|name| AttributeValue::String(decode(name).into())));
            }
            DW_TAG_GNU_template_parameter_pack => details.children.extend(description.entries(node.field("value"))),
            DW_TAG_template_alias => details.children.extend(description.entries(node.field("extraData"))),
            _ => {}
        }
        entry
    }

    /// The result, then the parameters, then `None` for `...`.
    fn signature(&self, node: &Node<'a>) -> Vec<Option<Entry>> {
        let types = self.description.metadata.list(node.field("types"));
        types.map(|item| self.description.entity(reference(item), Kind::Entry)).collect()
    }

    /// LLVM lists the members of a variant part, each with its discriminant. DWARF has a variant around each.
    fn add_variants(&self, entries: &mut Entries, part: Entry, node: &Node<'a>) {
        let (description, metadata) = (self.description, self.description.metadata);
        let discriminant = description.entry(node, "discriminator");
        let ty = node.reference("discriminator").and_then(|member| metadata.node(member).reference("baseType"));
        let mut details = Details { children: Vec::from_iter(discriminant), ..Details::default() };
        details.add(DW_AT_discr, discriminant.map(AttributeValue::Entry));
        for member in metadata.list(node.field("elements")) {
            let mut variant = EntryData::new(DW_TAG_variant);
            variant.details.add(DW_AT_discr_value, self.constant(metadata.node_at(member).field("extraData"), ty));
            variant.details.children.extend(description.entity::<Entry>(reference(member), Kind::Entry));
            details.children.push(entries.push(variant));
        }
        (entries[part].size, entries[part].details) = (None, details);
    }

    /// A typed number such as `i32 -1`, whose sign is as the node `ty` says.
    fn constant(&self, value: Option<Cursor<'a>>, ty: Option<u32>) -> Option<AttributeValue> {
        let mut value = value?;
        let scalar = match value.word() {
            b"half" => Type::F16,
            b"float" => Type::F32,
            b"double" => Type::F64,
            b"x86_fp80" => Type::F80,
            b"fp128" => Type::F128,
            b"ptr" => Type::I64,
            word => Type::int(decimal(word.strip_prefix(b"i")?).filter(|bits| (1..=128).contains(bits))? as u32),
        };
        let bits = literal(&mut value, scalar).ok()??;
        Some(match scalar.bits() {
            65.. if scalar.is_float() => AttributeValue::Block(bits.to_le_bytes().into()),
            _ if scalar.is_int() && scalar.signed(bits) < 0 && self.is_signed(ty) => {
                AttributeValue::integer(scalar.signed(bits), false)
            }
            _ => AttributeValue::integer(bits as i128, true),
        })
    }

    fn is_signed(&self, ty: Option<u32>) -> bool {
        let node = |number| self.description.metadata.node(number);
        let chain = std::iter::successors(ty.map(node), |ty| ty.reference("baseType").map(node));
        chain.take(limits::NESTING as usize).any(|ty| ty.word("encoding").starts_with(b"DW_ATE_signed"))
    }

    fn address(&self, value: Option<Cursor<'a>>) -> Option<AttributeValue> {
        let mut value = value?;
        value.word();
        self.symbols.address(&mut value).ok()?.map(AttributeValue::Address)
    }
}

fn tag(node: &Node) -> DwTag {
    let implied = match node.name {
        b"DIBasicType" => DW_TAG_base_type,
        b"DISubroutineType" => DW_TAG_subroutine_type,
        b"DISubrange" => DW_TAG_subrange_type,
        b"DIEnumerator" => DW_TAG_enumerator,
        b"DISubprogram" => DW_TAG_subprogram,
        b"DIGlobalVariable" => DW_TAG_variable,
        b"DINamespace" => DW_TAG_namespace,
        b"DIModule" => DW_TAG_module,
        b"DITemplateTypeParameter" => DW_TAG_template_type_parameter,
        b"DITemplateValueParameter" => DW_TAG_template_value_parameter,
        _ => DW_TAG_unspecified_type,
    };
    Some(node.word("tag")).filter(|name| name.starts_with(b"DW_TAG_")).and_then(code_named).map_or(implied, DwTag)
}

/// The attributes and children for the fields that mean the same in every kind of node.
pub fn details<'a>(description: &Description<'a>, node: &Node<'a>) -> Details {
    let mut details = Details::default();
    for &(key, value) in node.fields() {
        let entry = || description.entity(reference(value), Kind::Entry).map(AttributeValue::Entry);
        let number = || decimal(value.peek_word());
        let code = || code_named(value.peek_word()).map(u64::from).or_else(number).map(AttributeValue::Unsigned);
        let is_true = || value.peek_word() == b"true";
        match key {
            b"flags" | b"spFlags" => details.attributes.extend(flags(value).filter_map(flag)),
            b"elements" | b"templateParams" => details.children.extend(description.entries(Some(value))),
            b"linkageName" => {
                details.add(DW_AT_linkage_name, AttributeValue::String(node.string("linkageName").into()))
            }
            b"align" => details.add(DW_AT_alignment, number().map(|bits| AttributeValue::Unsigned(bits / 8))),
            b"encoding" => details.add(DW_AT_encoding, code()),
            b"dataSize" => details.add(DW_AT_bit_size, number().map(AttributeValue::Unsigned)),
            b"cc" => details.add(DW_AT_calling_convention, calling_convention(value.peek_word()).or_else(code)),
            b"count" => {
                let variable = description.entity(reference(value), Kind::Variable).map(AttributeValue::Variable);
                details.add(DW_AT_count, number().map(AttributeValue::Unsigned).or(variable));
            }
            b"declaration" => details.add(DW_AT_specification, entry()),
            b"containingType" | b"vtableHolder" => details.add(DW_AT_containing_type, entry()),
            b"virtualIndex" => details.add(DW_AT_vtable_elem_location, number().map(|it| expression(&[], it, &[]))),
            b"entity" => {
                let function = description.place(reference(value)).map(|it| AttributeValue::Function(it.function));
                let global = description.entity(reference(value), Kind::GlobalVariable).map(AttributeValue::Global);
                details.add(DW_AT_import, entry().or(global).or(function));
            }
            b"exportSymbols" => details.flag(DW_AT_export_symbols, is_true()),
            b"defaulted" => details.flag(DW_AT_default_value, is_true()),
            _ => {}
        }
    }
    details
}

fn flag(name: &[u8]) -> Option<(DwAt, AttributeValue)> {
    let set = |attribute| (attribute, AttributeValue::Flag);
    let code = |attribute, code: u8| (attribute, AttributeValue::Unsigned(code.into()));
    Some(match name {
        b"DIFlagPrototyped" => set(DW_AT_prototyped),
        b"DIFlagFwdDecl" => set(DW_AT_declaration),
        b"DIFlagArtificial" => set(DW_AT_artificial),
        b"DIFlagNoReturn" => set(DW_AT_noreturn),
        b"DIFlagExplicit" => set(DW_AT_explicit),
        b"DIFlagVector" => set(DW_AT_GNU_vector),
        b"DIFlagEnumClass" => set(DW_AT_enum_class),
        b"DIFlagExportSymbols" => set(DW_AT_export_symbols),
        b"DIFlagLValueReference" => set(DW_AT_reference),
        b"DIFlagRValueReference" => set(DW_AT_rvalue_reference),
        b"DISPFlagDeleted" => set(DW_AT_deleted),
        b"DISPFlagMainSubprogram" => set(DW_AT_main_subprogram),
        b"DIFlagPublic" => code(DW_AT_accessibility, DW_ACCESS_public.0),
        b"DIFlagProtected" => code(DW_AT_accessibility, DW_ACCESS_protected.0),
        b"DIFlagPrivate" => code(DW_AT_accessibility, DW_ACCESS_private.0),
        b"DIFlagVirtual" | b"DISPFlagVirtual" => code(DW_AT_virtuality, DW_VIRTUALITY_virtual.0),
        b"DISPFlagPureVirtual" => code(DW_AT_virtuality, DW_VIRTUALITY_pure_virtual.0),
        b"DIFlagTypePassByValue" => code(DW_AT_calling_convention, DW_CC_pass_by_value.0),
        b"DIFlagTypePassByReference" => code(DW_AT_calling_convention, DW_CC_pass_by_reference.0),
        b"DIFlagBigEndian" => code(DW_AT_endianity, DW_END_big.0),
        b"DIFlagLittleEndian" => code(DW_AT_endianity, DW_END_little.0),
        _ => return None,
    })
}

/// The conventions that LLVM numbers itself, from 0xc0.
fn calling_convention(name: &[u8]) -> Option<AttributeValue> {
    const NAMES: &str = "vectorcall Win64 X86_64SysV AAPCS AAPCS_VFP IntelOclBicc SpirFunction DeviceKernel Swift \
                         PreserveMost PreserveAll X86RegCall";
    let name = name.strip_prefix(b"DW_CC_LLVM_")?;
    NAMES.split(' ').zip(0xc0..).find(|known| known.0.as_bytes() == name).map(|known| AttributeValue::Unsigned(known.1))
}

/// Where a virtual base lies: the object's vtable has its offset, this many bytes before the vtable's address.
fn virtual_base(offset: u64) -> AttributeValue {
    expression(&[DW_OP_dup, DW_OP_deref], offset, &[DW_OP_minus, DW_OP_deref, DW_OP_plus])
}

fn expression(before: &[DwOp], constant: u64, after: &[DwOp]) -> AttributeValue {
    let mut bytes: Vec<u8> = before.iter().chain(&[DW_OP_constu]).map(|op| op.0).collect();
    gimli::leb128::write::unsigned(&mut bytes, constant).expect("a vector takes any bytes");
    bytes.extend(after.iter().map(|op| op.0));
    AttributeValue::Expression(bytes.into())
}

/// The children of function types, which are shared: one for each type of parameter.
#[derive(Default)]
struct Parameters {
    of_type: SecondaryMap<Entry, Option<Entry>>,
    ellipsis: Option<Entry>,
}

impl Parameters {
    fn add_to(&mut self, entries: &mut Entries, function: Entry, types: Vec<Option<Entry>>) {
        let parameter = |&ty: &Option<Entry>| match ty {
            None => *self.ellipsis.get_or_insert_with(|| entries.push(EntryData::new(DW_TAG_unspecified_parameters))),
            Some(ty) => *self.of_type[ty].get_or_insert_with(|| {
                let mut parameter = EntryData { ty: Some(ty), ..EntryData::new(DW_TAG_formal_parameter) };
                // LLVM marks the type of `this`, where DWARF marks the parameter.
                parameter.details.flag(DW_AT_artificial, entries[ty].details.has(DW_AT_artificial));
                entries.push(parameter)
            }),
        };
        let children = types.iter().skip(1).map(parameter).collect();
        let entry = &mut entries[function];
        (entry.ty, entry.details.children) = (types.first().copied().flatten(), children);
        // With nothing but `...` it is C's `()`.
        entry.details.flag(DW_AT_prototyped, !matches!(types[..], [_, None]));
    }
}

/// The declaration of a function does not refer to a function type: it has the result and parameters itself.
fn take_signature(entries: &mut Entries, function: Entry) {
    let Some(ty) = entries[function].ty.filter(|&ty| entries[ty].tag == DW_TAG_subroutine_type) else { return };
    let EntryData { ty: result, details: signature, .. } = entries[ty].clone();
    let entry = &mut entries[function];
    entry.ty = result;
    entry.details.children.extend(&signature.children);
    entry.details.add(DW_AT_calling_convention, signature.get(DW_AT_calling_convention).cloned());
}
