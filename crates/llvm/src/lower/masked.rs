//! Masked loads and stores, one lane at a time, for a target with no instruction for them.
//!
//! None of it branches: a lane that the mask leaves out accesses a scratch slot.

use super::builder::{Builder, Parts, one};
use crate::syntax::shaped;
use ir::{Access, Binary, Build, Conversion, Op, SlotData, Type, Value};

/// Older versions of LLVM give the alignment as an argument.
pub fn lower(build: &mut Builder, stem: &str, args: &[Value]) -> Option<Parts> {
    let kind = stem.strip_prefix("masked.")?;
    let (is_load, vector, address, mask) = match (kind, args) {
        ("load" | "expandload" | "gather", &[address, .., mask, kept]) => (true, kept, address, mask),
        ("store" | "compressstore" | "scatter", &[stored, address, .., mask]) => (false, stored, address, mask),
        _ => return None,
    };
    let (ty, pointer, is_scattered) = (build.ty(vector), build.pointer(), matches!(kind, "gather" | "scatter"));
    let fits = ty.is_vector()
        && ty.lane().bits().is_power_of_two()
        && ty.lane().bits() >= 8
        && build.ty(mask) == shaped(Type::I1, ty)
        && build.ty(address) == if is_scattered { shaped(pointer, ty) } else { pointer };
    if !fits {
        return None;
    }
    let slot = build.function.slots.push(SlotData::new(16, 16));
    let (scratch, size) = (build.leaf(Op::Slot(slot), pointer), ty.lane().bytes().into());
    let (mut next, mut loaded) = (address, Vec::new());
    for index in 0..ty.lanes() {
        let (is_on, lane) = (build.lane(mask, index), build.lane(vector, index));
        let place = if is_scattered { build.lane(address, index) } else { next };
        let place = build.select(is_on, place, scratch);
        if is_load {
            let found = build.load_at(place, 0, ty.lane(), Access::aligned(1));
            loaded.push(build.select(is_on, found, lane));
        } else {
            build.store_at(place, 0, lane, Access::aligned(1));
        }
        if matches!(kind, "expandload" | "compressstore") {
            let taken = build.convert(Conversion::SignExtend, is_on, pointer);
            let step = build.binary_with(Binary::And, taken, size);
            next = build.emit(Op::Offset, pointer, &[next, step]);
        } else if !is_scattered {
            next = build.displaced(next, size, ir::Flags::empty());
        }
    }
    Some(if is_load { one(build.emit(Op::Concat, ty, &loaded)) } else { Parts::new() })
}
