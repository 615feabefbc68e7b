//! The `va_arg` instruction. clang spells out nearly every use of the macro itself, and leaves only scalars to this.

use super::builder::Builder;
use super::operands::value;
use crate::decode::cursor::Result;
use crate::syntax::Operand;
use ir::{Access, Arch, Binary, Build, Condition, Conversion, Flags, Op, Type, Value};

/// How a `va_list` keeps track of the saved registers of one kind. Offsets are those of its fields.
struct SavedRegisters {
    /// Of the 32-bit position among them.
    position: u64,
    /// Of the address that the position counts from.
    area: u64,
    /// The position when all are used.
    end: u32,
    /// Bytes for each register.
    size: u32,
}

pub fn va_arg(build: &mut Builder, list: &Operand, ty: Type) -> Result<Value> {
    let (list, pointer) = (value(build, list)?, build.pointer());
    let saved = |position, area, end, size| Some(SavedRegisters { position, area, end, size });
    let (stack, saved) = match (build.module.types.arch, ty) {
        (Arch::X64, Type::F80) => (8, None),
        (Arch::X64, _) if ty.is_int() && ty.bits() <= 64 => (8, saved(0, 16, 48, 8)),
        (Arch::X64, _) if !ty.is_int() && ty.bits() <= 128 => (8, saved(4, 16, 176, 16)),
        (Arch::Aarch64, _) if ty.is_int() && ty.bits() <= 64 => (0, saved(24, 8, 0, 8)),
        (Arch::Aarch64, _) if !ty.is_int() && ty.bits() <= 128 => (0, saved(28, 16, 0, 16)),
        (Arch::Hexagon, _) if build.module.va_list_size == pointer.bytes() => (0, None),
        _ => return build.at.fail(format!("`va_arg` of {ty} is not supported on this target")),
    };
    let (field, size) = (Access::aligned(pointer.bytes()), ty.bytes().next_power_of_two().max(pointer.bytes()));
    let before = build.load_at(list, stack, pointer, field);
    let padded = build.displaced(before, (size - 1).into(), Flags::empty());
    let mut address = build.binary_with(Binary::And, padded, u128::from(size).wrapping_neg());
    let mut after = build.displaced(address, size.into(), Flags::empty());
    if let Some(saved) = saved {
        let position = build.load_at(list, saved.position, Type::I32, field);
        let is_saved = build.compare_with(Condition::SLt, position, saved.end.into());
        let next = build.binary_with(Binary::Add, position, saved.size.into());
        let next = build.select(is_saved, next, position);
        build.store_at(list, saved.position, next, field);
        let area = build.load_at(list, saved.area, pointer, field);
        let position = build.convert(Conversion::SignExtend, position, pointer);
        let register = build.emit(Op::Offset, pointer, &[area, position]);
        (address, after) = (build.select(is_saved, register, address), build.select(is_saved, before, after));
    }
    build.store_at(list, stack, after, field);
    Ok(build.load_at(address, 0, ty, field))
}
