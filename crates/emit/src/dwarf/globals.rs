//! Entries for variables with static or thread storage.

use super::Context;
use super::entries::{self, Shared};
use super::tree::{Key, Tree};
use crate::arch::Formula;
use crate::chunk::{Chunk, Target};
use crate::image::{Definition, Place};
use body::Symbol;
use body::source::{Global, GlobalIndex, Storage};
use cranelift_entity::EntityRef;
use gimli::constants::*;
use ir::SymbolKind;

/// The most bytes of a dropped variable that are worth keeping for the debugger alone.
const LARGEST_COPY: u64 = 1 << 16;

pub fn variable<'a>(context: &Context<'a>, tree: &mut Tree<'a>, index: GlobalIndex) {
    let global = &context.source.globals[index.index()];
    tree.define(Key::Global(index));
    tree.begin(DW_TAG_variable);
    // A static member's declaration has these.
    if !global.details.has(DW_AT_specification) {
        context.declaration(tree, &global.declaration);
        tree.flag(DW_AT_external, global.is_external);
    }
    entries::refer(tree, global.ty, &mut Shared);
    entries::attributes(context, tree, &global.details, &Shared);
    match value(context, global) {
        Some(Value::At(address)) => tree.expression(DW_AT_location, &address),
        Some(Value::Bytes(bytes)) => tree.block(DW_AT_const_value, &bytes),
        Some(Value::Number(bits)) => tree.number(DW_AT_const_value, bits),
        None => {}
    }
    global.details.children.iter().for_each(|&child| entries::write_copy(context, tree, child, &mut Shared));
    tree.end();
}

pub enum Value {
    At(Chunk),
    Bytes(Vec<u8>),
    Number(u64),
}

pub fn value(context: &Context, global: &Global) -> Option<Value> {
    match global.storage {
        Storage::At(symbol, offset) if context.image.definitions[symbol] == Definition::Absent => {
            initial_value(context, symbol).filter(|_| offset == 0).map(Value::Bytes)
        }
        Storage::At(symbol, offset) => address(context, symbol, offset as i64).map(Value::At),
        Storage::Constant(bits) => match global.ty.and_then(|ty| context.source.size_of(ty)) {
            Some(size @ 1..=8) => Some(Value::Bytes(bits.to_le_bytes()[..size as usize].into())),
            // Whether the bits above are zeros or signs is not known.
            _ => (bits as i64 >= 0).then_some(Value::Number(bits)),
        },
        Storage::Unavailable => None,
    }
}

/// No code reaches a dropped variable, so it has this value for ever.
fn initial_value(context: &Context, symbol: Symbol) -> Option<Vec<u8>> {
    let data = &context.unit.symbols[symbol];
    let SymbolKind::Data { size: size @ 1..=LARGEST_COPY, contents: Some(contents), .. } = &data.kind else {
        return None;
    };
    (data.is_internal() && contents.references.is_empty()).then(|| {
        let mut bytes = contents.bytes.clone();
        bytes.resize(*size as usize, 0);
        bytes
    })
}

pub fn address(context: &Context, symbol: Symbol, offset: i64) -> Option<Chunk> {
    let (facts, mut expression) = (context.facts, Chunk::default());
    if matches!(context.image.definitions[symbol], Definition::Undefined | Definition::Absent) {
        return None;
    }
    if context.unit.symbols[symbol].thread_local.is_some() {
        let size = facts.address_size;
        expression.byte(if size == 4 { DW_OP_const4u.0 } else { DW_OP_const8u.0 });
        expression.relocated(facts.relocation(Formula::ThreadOffset, size)?, size, Target::Symbol(symbol), offset);
        expression.byte(context.by_version(DW_OP_GNU_push_tls_address, DW_OP_form_tls_address).0);
    } else {
        expression.byte(DW_OP_addr.0);
        expression.pointer(facts, Target::Symbol(symbol), offset);
    }
    Some(expression)
}

/// Rust's vtables. gdb finds the type behind a trait object by looking its vtable up in the table of address ranges.
pub fn vtables(context: &Context) -> Vec<(Place, u64)> {
    let place = |global: &Global| {
        let (Storage::At(symbol, 0), ty) = (global.storage, global.ty?) else { return None };
        let is_vtable = context.source.entries[ty].details.has(DW_AT_containing_type);
        Some((context.image.place_of(symbol).filter(|_| is_vtable)?, context.source.size_of(ty)?))
    };
    let mut all: Vec<_> =
        context.source.globals.iter().filter(|_| context.source.is_rust()).filter_map(place).collect();
    all.sort_by_key(|(place, _)| (place.section.index(), place.offset));
    all
}
