//! Instructions that make or touch memory.

use super::builder::{Builder, Parts, one};
use super::intrinsics::access_in_space;
use super::operands::{flattened, parts, value};
use crate::decode::cursor::Result;
use crate::decode::types::Ty;
use crate::limits;
use crate::syntax::{Atom, Operand};
use ir::{Access, Build, Condition, Conversion, Flags, Op, SlotData, Type, Update, Value};

/// Plain `-fstack-protector` passes over shorter arrays, unless it is told another length.
const SHORTEST_BUFFER: u64 = 8;

pub fn alloca(build: &mut Builder, ty: &Ty, count: Option<&Operand>, align: u32) -> Result<Value> {
    let layout = build.module.types.layout(ty);
    let count = count.map(|count| value(build, count)).transpose()?;
    let (pointer, is_entry) = (build.pointer(), build.block == build.function.body.code.entry());
    if let Some(known) = count.map_or(Some(1), |count| build.inst(count).as_constant()).filter(|_| is_entry) {
        let size = known.saturating_mul(layout.size.into());
        if size > limits::SLOT_BYTES.into() {
            return build.at.fail(format!("the variable exceeds the limit of {} bytes", limits::SLOT_BYTES));
        }
        let has_array = layout.has_array || known != 1;
        let buffer = if known == 1 { layout.longest_buffer } else { size as u64 };
        let shortest = || build.attributes.number("stack-protector-buffer-size").unwrap_or(SHORTEST_BUFFER);
        let has_no_buffer = has_array && buffer < shortest().max(1);
        let slot =
            build.function.slots.push(SlotData { has_array, has_no_buffer, ..SlotData::new(size as u64, align) });
        return Ok(build.leaf(Op::Slot(slot), pointer));
    }
    let size = match count {
        Some(count) => {
            let count = build.resize(count, pointer, Conversion::ZeroExtend);
            build.scaled(count, layout.size, Flags::empty())
        }
        None => build.constant(pointer, layout.size.into()),
    };
    Ok(build.emit(Op::Alloca(align), pointer, &[size]))
}

/// For a plain access to a word or less in an address space: the space, the offset, and an integer of the same size.
fn in_space<'a>(ty: &Ty, address: &'a Operand, access: Access) -> Option<(u32, &'a Operand, Type)> {
    let (Ty::Value(ty), Atom::InSpace(space, offset)) = (ty, &address.atom) else { return None };
    let is_plain = matches!(ty.bits(), 8 | 16 | 32 | 64) && access.ordering == ir::Ordering::NotAtomic;
    is_plain.then(|| (*space, &**offset, Type::int(ty.bits())))
}

pub fn load(build: &mut Builder, ty: &Ty, address: &Operand, access: Access) -> Result<Parts> {
    if let (&Ty::Value(to), Some((space, offset, integer))) = (ty, in_space(ty, address, access)) {
        let offset = value(build, offset)?;
        if let Some(bits) = access_in_space(build, space, &[offset], Some(integer)) {
            return Ok(one(build.convert(Conversion::Bitcast, bits[0], to)));
        }
    }
    let address = value(build, address)?;
    if let &Ty::Value(ty) = ty {
        return Ok(one(build.emit(Op::Load(access), ty, &[address])));
    }
    let fields = build.module.types.flatten(ty, &build.at)?;
    Ok(fields.into_iter().map(|(offset, ty)| build.load_at(address, offset, ty, access)).collect())
}

pub fn store(build: &mut Builder, stored: &Operand, address: &Operand, access: Access) -> Result<()> {
    if let Some((space, offset, integer)) = in_space(&stored.ty, address, access) {
        let (stored, offset) = (value(build, stored)?, value(build, offset)?);
        let bits = build.convert(Conversion::Bitcast, stored, integer);
        if access_in_space(build, space, &[bits, offset], None).is_some() {
            return Ok(());
        }
    }
    let (parts, address) = (parts(build, stored)?, value(build, address)?);
    for ((offset, _), part) in build.module.types.flatten(&stored.ty, &build.at)?.into_iter().zip(parts) {
        build.store_at(address, offset, part, access);
    }
    Ok(())
}

pub fn compare_exchange(build: &mut Builder, operands: &[Operand], access: Access) -> Result<Parts> {
    let args = flattened(build, operands)?;
    let old = build.emit(Op::CompareExchange(access), build.ty(args[1]), &args);
    Ok(Parts::from_buf([old, build.compare(Condition::Eq, old, args[1])]))
}

pub fn atomic_update(build: &mut Builder, update: Update, operands: &[Operand], access: Access) -> Result<Value> {
    flattened(build, operands).map(|args| build.emit(Op::Atomic(update, access), build.ty(args[1]), &args))
}
