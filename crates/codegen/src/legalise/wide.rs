//! Vectors of more than 128 bits. A target reads, writes and builds lanes only within 128 bits, and may lack an
//! operation on the whole, so these work on parts, which shuffles take out and put back.

use super::packed::BLOCK;
use super::{Builder, Packer, Shuffle, packed};
use ir::{Args, Op, Type};
use mir::Value;

fn move_bytes(builder: &mut Builder, shuffle: &Shuffle) -> Value {
    let moved = packed::vectors(builder)
        .shuffle(&mut Packer(builder), shuffle)
        .expect("a target moves the parts of its vectors");
    Packer(builder).low(Type::Packed(8 * shuffle.bytes.len() as u16), moved)
}

/// Of a carrier's parts of so many bits, the one with this index.
pub(super) fn part(builder: &mut Builder, carrier: Value, bits: u32, index: u32) -> Value {
    let bytes = bits as usize / 8;
    let part = Shuffle::of(carrier, (0..bytes).map(|byte| index as usize * bytes + byte));
    builder.carriers.parts.get(&(carrier, bits, index)).copied().unwrap_or_else(|| move_bytes(builder, &part))
}

fn join(builder: &mut Builder, halves: [Value; 2]) -> Value {
    let ty = builder.ty(halves[0]);
    let bytes = (0..2).flat_map(|half| (0..ty.bytes() as usize).map(move |byte| Some((half, byte)))).collect();
    let whole = move_bytes(builder, &Shuffle { sources: halves, bytes, is_zero: [false; 2] });
    builder.carriers.parts.extend((0..).zip(halves).map(|(index, half)| ((whole, ty.bits(), index), half)));
    whole
}

/// An operation that takes lanes to the same lanes, on each half by itself.
pub(super) fn by_halves_of_lanes(builder: &mut Builder, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
    let half = |ty: Type| ty.repeated(ty.lanes() / 2);
    let is_split = |arg: &Value| packed::carrier(builder, *arg).is_some() && builder.ty(*arg).bits() > BLOCK;
    if ty.bits() <= BLOCK || !args.iter().all(is_split) {
        return None;
    }
    let halves = [0, 1].map(|index| {
        let of_half = |&arg: &Value| {
            let ty = half(builder.ty(arg));
            let part = part(builder, builder.parts[&arg][0], ty.bits(), index);
            packed::held_in(builder, ty, part)
        };
        let args: Args = args.iter().map(of_half).collect();
        let result = builder.compute(op, half(ty), &args);
        builder.parts[&result][0]
    });
    Some(join(builder, halves))
}

pub(super) fn insert_in_block(
    builder: &mut Builder,
    ty: Type,
    carrier: Value,
    lane: Value,
    index: u32,
) -> Option<Value> {
    let count = BLOCK / ty.lane().bits();
    let block = part(builder, carrier, BLOCK, index / count);
    let block =
        packed::vectors(builder).insert(&mut Packer(builder), ty.repeated(count), block, lane, index % count)?;
    let whole = builder.ty(carrier);
    let sources = [carrier, Packer(builder).low(whole, block)];
    let source = |byte: usize| if byte / 16 == (index / count) as usize { (1, byte % 16) } else { (0, byte) };
    let bytes = (0..ty.bytes() as usize).map(source).map(Some).collect();
    Some(move_bytes(builder, &Shuffle { sources, bytes, is_zero: [false; 2] }))
}

pub(super) fn build_wide(builder: &mut Builder, ty: Type, lanes: &[Value]) -> Value {
    let known = |&lane: &Value| builder.known(lane).or(packed::is_undefined(builder, lane).then_some(0));
    let width = ty.lane().bytes() as usize;
    if let Some(known) = lanes.iter().map(known).collect::<Option<Vec<_>>>() {
        let bytes: Vec<u8> = known.iter().flat_map(|lane| lane.to_le_bytes().into_iter().take(width)).collect();
        return Packer(builder).constant_bytes(&bytes);
    }
    if lanes.iter().all(|&lane| lane == lanes[0]) {
        let block = ty.repeated(BLOCK / ty.lane().bits());
        let mut first = vec![builder.compute(Op::Undef, ty.lane(), &[]); block.lanes() as usize];
        first[0] = lanes[0];
        let first = packed::build(builder, block, &first);
        return move_bytes(builder, &Shuffle::of(first, (0..ty.bytes() as usize).map(|byte| byte % width)));
    }
    let (low, high) = lanes.split_at(lanes.len() / 2);
    let halves = [low, high].map(|lanes| packed::build(builder, ty.repeated(lanes.len() as u32), lanes));
    join(builder, halves)
}
