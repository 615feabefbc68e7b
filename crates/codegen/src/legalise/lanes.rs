//! Does vector operations lane by lane, and regroups bits from one list of types into another.

use super::builder::Shape;
use super::{Builder, Packer, expand, masks, packed, widen};
use ir::{Args, Binary, Condition, Conversion, Detail, Op, Type};
use mir::Value;

pub(super) fn by_lanes(builder: &mut Builder, op: Op, ty: Type, args: &[Value]) -> Value {
    let lanes: Args = match op {
        Op::Expect | Op::IsConstant => return expand::expand(builder, op, ty, args),
        Op::ExtractLane => {
            let lanes = lanes(builder, args[0]);
            return (1..lanes.len()).fold(lanes[0], |found, lane| choose(builder, args[1], lane, lanes[lane], found));
        }
        Op::InsertLane => {
            let lanes = lanes(builder, args[0]).into_iter().enumerate();
            lanes.map(|(lane, old)| choose(builder, args[2], lane, args[1], old)).collect()
        }
        Op::Shuffle => {
            let both: Args = args.iter().flat_map(|&arg| lanes(builder, arg)).collect();
            let detail = builder.function[builder.cursor].detail.clone();
            let Some(Detail::Lanes(chosen)) = detail.as_deref() else { return widen::refuse(builder, op, ty) };
            let undefined = builder.compute(Op::Undef, ty.lane(), &[]);
            chosen.iter().map(|lane| lane.map_or(undefined, |lane| both[usize::from(lane)])).collect()
        }
        _ => {
            let args: Vec<Args> = args.iter().map(|&arg| lanes(builder, arg)).collect();
            // A scalar, such as the condition of a select, serves every lane.
            let of_lane = |lane| args.iter().map(|lanes| lanes[lane % lanes.len()]).collect::<Args>();
            (0..ty.lanes() as usize).map(|lane| builder.compute(op, ty.lane(), &of_lane(lane))).collect()
        }
    };
    with_lanes(builder, ty, &lanes)
}

fn with_lanes(builder: &mut Builder, ty: Type, lanes: &[Value]) -> Value {
    if builder.shape(ty) == Shape::Lanes {
        return builder.made_of(ty, lanes);
    }
    let carrier = packed::build(builder, ty, lanes);
    builder.made_of(ty, &[carrier])
}

/// A scalar is its own only lane.
pub(super) fn lanes(builder: &mut Builder, value: Value) -> Args {
    let ty = builder.ty(value);
    if !ty.is_vector() {
        Args::from_slice(&[value])
    } else if let Some(&mask) = builder.carriers.masks.get(&value) {
        masks::mask_lanes(builder, mask, ty.lanes())
    } else if let Some(carrier) = packed::carrier(builder, value) {
        unpack(builder, ty, carrier)
    } else {
        builder.parts[&value].clone()
    }
}

pub(super) fn unpack(builder: &mut Builder, ty: Type, carrier: Value) -> Args {
    (0..ty.lanes()).map(|index| packed::lane(builder, ty, carrier, index)).collect()
}

/// A value's bits as scalars, which for a vector in a register are of the `wanted` type if they can be.
fn scalars(builder: &mut Builder, value: Value, wanted: Type) -> Args {
    let is_wide = matches!(builder.ty(value), Type::Packed(129..));
    let Some(carrier) = packed::carrier(builder, value).or(is_wide.then_some(value)) else {
        return lanes(builder, value);
    };
    let cut = |lane: Type| lane.repeated(builder.ty(carrier).bits() / lane.bits());
    match cut(wanted) {
        _ if wanted == builder.ty(carrier) => Args::from_slice(&[carrier]),
        _ if wanted.is_float() && wanted.bits() == builder.ty(carrier).bits() => {
            Args::from_slice(&[Packer(builder).low(wanted, carrier)])
        }
        ty if builder.rules.carrier_of(ty) == Some(builder.ty(carrier)) => unpack(builder, ty, carrier),
        _ => unpack(builder, cut(Type::I64), carrier),
    }
}

fn choose(builder: &mut Builder, index: Value, lane: usize, chosen: Value, otherwise: Value) -> Value {
    let index = builder.resize(index, Type::I32, false);
    let is_chosen = builder.compare_with(Condition::Eq, index, lane as u128);
    builder.select(is_chosen, chosen, otherwise)
}

/// The values' bits side by side, as one value.
pub(super) fn reinterpret(builder: &mut Builder, values: &[Value], ty: Type) -> Value {
    if let &[only] = values
        && let Some(cast) = masks::cast_mask(builder, only, ty)
    {
        return cast;
    }
    let mut cut = ty;
    if let (Shape::Packed(carrier), &[only]) = (builder.shape(ty), values) {
        let from = builder.ty(only);
        if packed::carrier(builder, only).is_some()
            || from == carrier
            || (from.is_float() && from.bits() == carrier.bits())
        {
            let register = packed::carrier(builder, only).unwrap_or(only);
            return packed::held_in(builder, ty, register);
        }
        cut = Type::I64.repeated(ty.bits() / 64);
    }
    let lanes = regroup(builder, values, &vec![cut.lane(); cut.lanes() as usize]);
    let whole = if ty.is_vector() { with_lanes(builder, cut, &lanes) } else { lanes[0] };
    if cut == ty { whole } else { reinterpret(builder, &[whole], ty) }
}

/// The values' bits side by side, cut into scalars of these types. Bits past their end are zero.
pub(super) fn regroup(builder: &mut Builder, values: &[Value], types: &[Type]) -> Args {
    if let Type::Packed(bits @ 129..) = types[0]
        && !matches!(*values, [only] if packed::carrier(builder, only).is_some())
    {
        let words = Type::I64.repeated(u32::from(bits) / 64);
        let all = regroup(builder, values, &vec![Type::I64; types.len() * words.lanes() as usize]);
        return all.chunks(words.lanes() as usize).map(|lanes| packed::build(builder, words, lanes)).collect();
    }
    let sources: Args = values.iter().flat_map(|&value| scalars(builder, value, types[0])).collect();
    let mut sources = sources.into_iter().peekable();
    // How many bits of the next source are already taken.
    let mut taken = 0;
    let mut cut = |ty: Type| {
        if let Some(whole) = sources.next_if(|&source| taken == 0 && builder.ty(source) == ty) {
            return whole;
        }
        let integer = Type::int(ty.bits());
        let (mut result, mut filled) = (builder.constant(integer, 0), 0);
        while let Some(&source) = sources.peek().filter(|_| filled < ty.bits()) {
            let bits = builder.bits_of(source);
            let bits = builder.with_constant(Binary::LShr, bits, taken);
            let bits = builder.resize(bits, integer, false);
            let bits = builder.with_constant(Binary::Shl, bits, filled);
            result = builder.binary(Binary::Or, result, bits);
            let count = (builder.ty(source).bits() - taken).min(ty.bits() - filled);
            (taken, filled) = (taken + count, filled + count);
            if taken == builder.ty(source).bits() {
                taken = 0;
                sources.next();
            }
        }
        builder.convert(Conversion::Bitcast, result, ty)
    };
    types.iter().map(|&ty| cut(ty)).collect()
}
