//! The `va_arg` instruction. clang spells out nearly every use of the macro itself, and leaves only scalars to this.

use super::Builder;
use crate::cursor::Result;
use ir::{Access, Arch, Binary, Condition, Conversion, Flags, Op, Type, Value};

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

impl Builder<'_> {
    pub(super) fn va_arg(&mut self) -> Result<Value> {
        let list = self.typed_address()?;
        self.cursor.expect(b',')?;
        let (ty, pointer) = (self.module.types.parse_value(&mut self.cursor)?, self.pointer());
        let saved = |position, area, end, size| Some(SavedRegisters { position, area, end, size });
        let (stack, saved) = match (self.module.arch, ty) {
            (Arch::X64, Type::F80) => (8, None),
            (Arch::X64, _) if ty.is_int() && ty.bits() <= 64 => (8, saved(0, 16, 48, 8)),
            (Arch::X64, _) if !ty.is_int() && ty.bits() <= 128 => (8, saved(4, 16, 176, 16)),
            (Arch::Aarch64, _) if ty.is_int() && ty.bits() <= 64 => (0, saved(24, 8, 0, 8)),
            (Arch::Aarch64, _) if !ty.is_int() && ty.bits() <= 128 => (0, saved(28, 16, 0, 16)),
            (Arch::Hexagon, _) if self.module.va_list_size == pointer.bytes() => (0, None),
            _ => return self.cursor.fail(format!("`va_arg` of {ty} is not supported on this target")),
        };
        let (field, size) = (Access::aligned(pointer.bytes()), ty.bytes().next_power_of_two().max(pointer.bytes()));
        let before = self.load_at(list, stack, pointer, field);
        let padded = self.displaced(before, (size - 1).into(), Flags::empty());
        let mut address = self.binary_with(Binary::And, padded, u128::from(size).wrapping_neg());
        let mut after = self.displaced(address, size.into(), Flags::empty());
        if let Some(saved) = saved {
            let position = self.load_at(list, saved.position, Type::I32, field);
            let is_saved = self.compare_with(Condition::SLt, position, saved.end.into());
            let next = self.binary_with(Binary::Add, position, saved.size.into());
            let next = self.select(is_saved, next, position);
            self.store_at(list, saved.position, next, field);
            let area = self.load_at(list, saved.area, pointer, field);
            let position = self.convert(Conversion::SignExtend, position, pointer);
            let register = self.emit(Op::Offset, pointer, &[area, position]);
            (address, after) = (self.select(is_saved, register, address), self.select(is_saved, before, after));
        }
        self.store_at(list, stack, after, field);
        Ok(self.load_at(address, 0, ty, field))
    }
}
