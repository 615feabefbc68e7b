//! Cuts accesses into pieces that the target can load and store, and that touch exactly the bytes of the whole.

use super::{Builder, Rules, atomics, lanes, library};
use ir::{Access, Args, Attributes, Binary, Bits, Op, Ordering, SlotData, Type};
use mir::{Slot, Value};

/// How many loads or stores a block operation may become before a call is better.
const INLINE_ACCESSES: u128 = 8;
const INLINE_ACCESSES_FOR_SIZE: u128 = 4;

impl Rules<'_> {
    fn needs_alignment(self) -> bool {
        self.target.needs_alignment() || self.attributes.contains(Attributes::STRICT_ALIGN)
    }

    pub(super) fn can_access(self, ty: Type, access: Access) -> bool {
        let is_aligned = ty.bytes() <= 1 << access.align_log2 || !self.needs_alignment();
        let is_integer_if_atomic = ty.is_int() || access.ordering == Ordering::NotAtomic;
        self.has(ty) && ty != Type::I1 && is_aligned && is_integer_if_atomic
    }

    /// The largest piece of an access of so many bytes, as a power of two.
    fn piece(self, bytes: u32, widest: Type, access: Access) -> Type {
        let aligned = if self.needs_alignment() { 1 << access.align_log2.min(4) } else { bytes };
        match 1 << bytes.min(aligned).min(widest.bytes()).ilog2() {
            bytes if bytes == widest.bytes() => widest,
            bytes => Type::int(8 * bytes),
        }
    }

    fn pieces(self, ty: Type, access: Access) -> Vec<Type> {
        if self.can_access(ty, access) {
            return vec![ty];
        }
        if let Some(carrier) = self.carrier_of(ty).filter(|&carrier| self.can_access(carrier, access)) {
            return vec![carrier];
        }
        let lane_bytes = ty.lane().bytes();
        if ty.is_vector() && ty.lane().bits() == 8 * lane_bytes && access.is_plain() {
            return self.pieces(ty.lane(), access.at_offset(lane_bytes.into())).repeat(ty.lanes() as usize);
        }
        let (mut pieces, mut offset) = (Vec::new(), 0);
        while offset < ty.bytes() {
            let piece = self.piece(ty.bytes() - offset, self.word, access.at_offset(offset.into()));
            pieces.push(piece);
            offset += piece.bytes();
        }
        pieces
    }
}

pub(super) fn load(builder: &mut Builder, ty: Type, address: Value, access: Access) -> Value {
    let pieces = builder.rules.pieces(ty, access);
    if pieces.len() > 1 && access.ordering != Ordering::NotAtomic {
        return atomics::atomic_routine(builder, "load", ty, access, address, &[]);
    }
    let loaded: Args =
        offsets(&pieces).map(|(offset, piece)| load_piece(builder, piece, address, offset, access)).collect();
    lanes::reinterpret(builder, &loaded, ty)
}

pub(super) fn store(builder: &mut Builder, address: Value, value: Value, access: Access) {
    let pieces = builder.rules.pieces(builder.ty(value), access);
    if pieces.len() > 1 && access.ordering != Ordering::NotAtomic {
        atomics::atomic_routine(builder, "exchange", builder.ty(value), access, address, &[value]);
        return;
    }
    for ((offset, _), piece) in offsets(&pieces).zip(lanes::regroup(builder, &[value], &pieces)) {
        store_piece(builder, piece, address, offset, access);
    }
}

pub(super) fn keep(builder: &mut Builder, slot: Slot, start: u32, value: Value) {
    let access = Access::aligned(builder.function.slots[slot].align).at_offset(start.into());
    let pieces = builder.rules.pieces(builder.ty(value), access);
    for ((offset, _), piece) in offsets(&pieces).zip(lanes::regroup(builder, &[value], &pieces)) {
        builder.write(Op::Keep(slot, start + offset), &[], &[piece]);
    }
}

fn load_piece(builder: &mut Builder, ty: Type, base: Value, offset: u32, access: Access) -> Value {
    let address = displaced(builder, base, offset);
    builder.define(Op::Load(access.at_offset(offset.into())), ty, &[address])
}

fn store_piece(builder: &mut Builder, value: Value, base: Value, offset: u32, access: Access) {
    let address = displaced(builder, base, offset);
    builder.write(Op::Store(access.at_offset(offset.into())), &[], &[address, value]);
}

fn displaced(builder: &mut Builder, base: Value, offset: u32) -> Value {
    let offset = builder.constant(builder.pointer(), offset.into());
    builder.compute(Op::Offset, builder.pointer(), &[base, offset])
}

/// The address of room for any scalar, and how to access it.
pub(super) fn scratch(builder: &mut Builder) -> (Value, Access) {
    let align = builder.rules.target.widest_access().bytes();
    let slot = *builder.scratch.get_or_insert_with(|| builder.function.slots.push(SlotData::new(16, align)));
    (builder.compute(Op::Slot(slot), builder.pointer(), &[]), Access::aligned(align))
}

pub(super) fn through_memory(builder: &mut Builder, value: Value, ty: Type) -> Value {
    let (address, access) = scratch(builder);
    store(builder, address, value, access);
    load(builder, ty, address, access)
}

/// A copy, a move or a fill.
pub(super) fn block_operation(builder: &mut Builder, op: Op, access: Access, args: &[Value]) {
    let &[destination, source, length] = args else { unreachable!("a block operation has three arguments") };
    let is_fill = matches!(op, Op::MemSet(_));
    let keeps_to_words = builder.rules.attributes.contains(Attributes::NO_IMPLICIT_FLOAT);
    let widest = if keeps_to_words || (is_fill && builder.known(source).is_none()) {
        builder.rules.word
    } else {
        builder.rules.target.widest_access()
    };
    let Some(pieces) = builder.known(length).and_then(|length| cover(builder, length, widest, access)) else {
        let length = builder.resize(length, builder.pointer(), false);
        let (name, source) = match op {
            Op::MemSet(_) => ("memset", builder.resize(source, Type::I32, false)),
            Op::MemMove(_) => ("memmove", source),
            _ => ("memcpy", source),
        };
        library::call_routine(builder, name, None, &[destination, source, length]);
        return;
    };
    let pattern = pieces.first().filter(|_| is_fill).map(|&(_, ty)| repeat_byte(builder, source, ty));
    // A move's two ranges may overlap, so it loads everything before it stores anything.
    let batch = if matches!(op, Op::MemMove(_)) { pieces.len().max(1) } else { 2 };
    for batch in pieces.chunks(batch) {
        let contents = batch.iter().map(|&(offset, ty)| match pattern {
            Some(pattern) if builder.known(pattern).is_none() => builder.resize(pattern, ty, false),
            Some(_) => repeat_byte(builder, source, ty),
            None => load_piece(builder, ty, source, offset, access),
        });
        for (&(offset, _), piece) in batch.iter().zip(contents.collect::<Args>()) {
            store_piece(builder, piece, destination, offset, access);
        }
    }
}

/// Offsets and types that cover a short block. The last may overlap the one before.
fn cover(builder: &Builder, length: u128, widest: Type, access: Access) -> Option<Vec<(u32, Type)>> {
    let most = match builder.context.for_size {
        _ if access.is_inline => u32::MAX.into(),
        true => INLINE_ACCESSES_FOR_SIZE,
        false => INLINE_ACCESSES,
    };
    let length = u32::try_from(length).ok().filter(|_| length <= most * u128::from(widest.bytes()))?;
    let may_overlap = access.is_plain() && !builder.rules.needs_alignment();
    let (mut pieces, mut offset) = (Vec::new(), 0);
    while offset < length {
        let whole = (length - offset).next_power_of_two();
        if may_overlap && whole <= length.min(widest.bytes()) {
            offset = length - whole;
        }
        let piece = builder.rules.piece(length - offset, widest, access.at_offset(offset.into()));
        pieces.push((offset, piece));
        offset += piece.bytes();
    }
    (pieces.len() as u128 <= most).then_some(pieces)
}

fn repeat_byte(builder: &mut Builder, byte: Value, ty: Type) -> Value {
    let ones = u128::MAX / 0xff;
    if let Some(byte) = builder.known(byte) {
        return builder.compute(Op::Const(Bits::new(ty.truncate(byte * ones))), ty, &[]);
    }
    let byte = builder.resize(byte, ty, false);
    builder.with_constant(Binary::Mul, byte, ones)
}

/// Each piece with its offset in bytes.
fn offsets(pieces: &[Type]) -> impl Iterator<Item = (u32, Type)> + '_ {
    pieces.iter().scan(0, |next, &piece| Some((std::mem::replace(next, *next + piece.bytes()), piece)))
}
