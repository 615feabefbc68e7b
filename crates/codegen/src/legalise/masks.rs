//! Vectors of `i1`. A comparison gives a *mask*: a vector with all ones in each lane where it holds, or on a target
//! with mask registers perhaps an integer with one bit for each lane. Such a value has no parts until something needs
//! its lanes.

use super::{Builder, Packer, lanes, packed};
use ir::Binary::{And, LShr, Or, Shl, Xor};
use ir::{Args, Condition, FloatCondition, Op, Type};
use mir::Value;

#[derive(Clone, Copy)]
pub(super) enum Mask {
    /// The carrier of a vector of this type.
    Lanes(Value, Type),
    /// An integer, whose bits above those of the lanes are undefined.
    Bits(Value),
}

pub(super) fn mask_for(ty: Type) -> Type {
    Type::int(ty.lane().bits()).repeated(ty.lanes())
}

/// The integer that has a bit for each lane.
fn bits_for(ty: Type) -> Type {
    Type::int(ty.lanes().next_power_of_two().max(8))
}

fn masked(builder: &mut Builder, ty: Type, mask: Mask) -> Value {
    let value = builder.fresh(ty);
    builder.carriers.masks.insert(value, mask);
    value
}

fn held_as_bits(builder: &Builder, value: Value) -> Option<Value> {
    match builder.carriers.masks.get(&value)? {
        &Mask::Bits(bits) => Some(bits),
        Mask::Lanes(..) => None,
    }
}

fn keeps_as_bits(builder: &Builder, ty: Type) -> bool {
    let has_registers = builder.rules.vectors.is_some_and(|it| it.has_mask_registers(builder.rules.features));
    has_registers && ty.is_vector() && ty.lane() == Type::I1 && ty.lanes() <= 64
}

/// `ty` is that of the result.
pub(super) fn compared(builder: &mut Builder, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
    let from = builder.ty(args[0]);
    let mask = comparison(builder, op, from, [packed::carrier(builder, args[0])?, packed::carrier(builder, args[1])?])?;
    Some(masked(
        builder,
        ty,
        if builder.ty(mask).is_int() { Mask::Bits(mask) } else { Mask::Lanes(mask, mask_for(from)) },
    ))
}

/// A target has few comparisons. The others come from swapping, inverting and joining those.
fn comparison(builder: &mut Builder, op: Op, ty: Type, [a, b]: [Value; 2]) -> Option<Value> {
    let forms = match op {
        Op::Compare(it) => [it, it.swapped(), it.inverse(), it.inverse().swapped()].map(Op::Compare),
        Op::FloatCompare(it) => [it, it.swapped(), !it, !it.swapped()].map(Op::FloatCompare),
        _ => return None,
    };
    let bits = mask_for(ty);
    for (index, form) in forms.into_iter().enumerate() {
        if let Some(mask) = packed::lowered(builder, form, ty, &if index % 2 == 0 { [a, b] } else { [b, a] }) {
            return if index < 2 { Some(mask) } else { flipped(builder, bits, mask, u128::MAX) };
        }
    }
    match op {
        Op::Compare(unsigned) => {
            use Condition::*;
            let pairs = [(ULt, SLt), (ULe, SLe), (UGt, SGt), (UGe, SGe)];
            let (_, signed) = pairs.into_iter().find(|pair| pair.0 == unsigned)?;
            let sign = 1 << (ty.lane().bits() - 1);
            let args = [flipped(builder, ty, a, sign)?, flipped(builder, ty, b, sign)?];
            comparison(builder, Op::Compare(signed), ty, args)
        }
        Op::FloatCompare(it) if it.contains(FloatCondition::UNORDERED) => {
            let mask = comparison(builder, Op::FloatCompare(!it), ty, [a, b])?;
            flipped(builder, bits, mask, u128::MAX)
        }
        Op::FloatCompare(it) if it.contains(FloatCondition::LESS | FloatCondition::GREATER) => {
            let less = comparison(builder, Op::FloatCompare(FloatCondition::LESS), ty, [a, b])?;
            let others = comparison(builder, Op::FloatCompare(it - FloatCondition::LESS), ty, [a, b])?;
            packed::lowered(builder, Op::Binary(Or), bits, &[less, others])
        }
        _ => None,
    }
}

fn flipped(builder: &mut Builder, ty: Type, carrier: Value, bits: u128) -> Option<Value> {
    let bits = Packer(builder).splat_constant(ty, bits);
    match builder.known(carrier).zip(builder.known(bits)) {
        Some((known, flips)) => Some(builder.constant(builder.ty(bits), known ^ flips)),
        None => packed::lowered(builder, Op::Binary(Xor), ty, &[carrier, bits]),
    }
}

/// `and`, `or` or `xor`.
pub(super) fn combine_masks(builder: &mut Builder, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
    let held = Vec::from_iter(args.iter().filter_map(|arg| builder.carriers.masks.get(arg).copied()));
    let mask = match *held.iter().find(|mask| matches!(mask, Mask::Bits(_))).or(held.first())? {
        Mask::Lanes(_, of) => {
            let masks = [mask(builder, args[0], of), mask(builder, args[1], of)];
            Mask::Lanes(packed::lowered(builder, op, of, &masks)?, of)
        }
        Mask::Bits(_) => {
            let bits = [mask_bits(builder, args[0]), mask_bits(builder, args[1])];
            Mask::Bits(builder.compute(op, bits_for(ty), &bits))
        }
    };
    Some(masked(builder, ty, mask))
}

/// Chooses lanes from two carriers of vectors of this type.
pub(super) fn select_lanes(
    builder: &mut Builder,
    condition: Value,
    ty: Type,
    [then, otherwise]: [Value; 2],
) -> Option<Value> {
    let (ty, bits) = (mask_for(ty), held_as_bits(builder, condition));
    bits.and_then(|bits| packed::lowered(builder, Op::Select, ty, &[bits, then, otherwise])).or_else(|| {
        let mask = mask(builder, condition, ty);
        packed::lowered(builder, Op::Select, ty, &[mask, then, otherwise])
    })
}

/// A vector of `i1` as a mask of this type.
pub(super) fn mask(builder: &mut Builder, value: Value, ty: Type) -> Value {
    let held = match builder.carriers.masks.get(&value) {
        Some(&Mask::Lanes(mask, of)) => (of == ty).then_some(mask),
        Some(&Mask::Bits(bits)) => {
            let [ones, zeros] = [u128::MAX, 0].map(|lane| Packer(builder).splat_constant(ty, lane));
            packed::lowered(builder, Op::Select, ty, &[bits, ones, zeros])
        }
        None => None,
    };
    held.unwrap_or_else(|| {
        let lanes: Args =
            lanes::lanes(builder, value).into_iter().map(|lane| builder.resize(lane, ty.lane(), true)).collect();
        packed::build(builder, ty, &lanes)
    })
}

/// A vector of up to 64 `i1` as an integer.
fn mask_bits(builder: &mut Builder, value: Value) -> Value {
    let held = match builder.carriers.masks.get(&value) {
        Some(&Mask::Lanes(mask, of)) => packed::vectors(builder).mask_bits(&mut Packer(builder), of, mask),
        _ => held_as_bits(builder, value),
    };
    held.unwrap_or_else(|| lanes::regroup(builder, &[value], &[bits_for(builder.ty(value))])[0])
}

pub(super) fn mask_lanes(builder: &mut Builder, mask: Mask, count: u32) -> Args {
    let lanes: Args = match mask {
        Mask::Lanes(mask, of) => lanes::unpack(builder, of, mask),
        Mask::Bits(bits) => (0..count).map(|lane| builder.with_constant(LShr, bits, lane)).collect(),
    };
    lanes.into_iter().map(|lane| builder.resize(lane, Type::I1, false)).collect()
}

/// A cast between a mask and an integer.
pub(super) fn cast_mask(builder: &mut Builder, value: Value, to: Type) -> Option<Value> {
    if builder.carriers.masks.contains_key(&value) && to.is_int() && to.bits() == builder.ty(value).bits() {
        let bits = mask_bits(builder, value);
        return Some(builder.resize(bits, to, false));
    }
    (builder.ty(value).is_int() && keeps_as_bits(builder, to)).then(|| {
        let bits = builder.resize(value, bits_for(to), false);
        masked(builder, to, Mask::Bits(bits))
    })
}

/// Moves each run of neighbouring lanes by shifts.
pub(super) fn shuffle_masks(builder: &mut Builder, ty: Type, args: &[Value], chosen: &[Option<u16>]) -> Option<Value> {
    let from = builder.ty(args[0]);
    if !(keeps_as_bits(builder, from) && keeps_as_bits(builder, ty)) {
        return None;
    }
    let (sources, count) = ([mask_bits(builder, args[0]), mask_bits(builder, args[1])], from.lanes() as u16);
    let wide = bits_for(if ty.lanes() > from.lanes() { ty } else { from });
    let follows = |a: &Option<u16>, b: &Option<u16>| a.zip(*b).is_some_and(|(a, b)| a + 1 == b && b != count);
    let (mut result, mut at) = (builder.constant(wide, 0), 0u32);
    for run in chosen.chunk_by(follows) {
        if let Some(first) = run[0] {
            let source = builder.resize(sources[usize::from(first / count)], wide, false);
            let mut bits = builder.with_constant(LShr, source, first % count);
            if run.len() < chosen.len() {
                bits = builder.with_constant(And, bits, (1u128 << run.len()) - 1);
            }
            let bits = builder.with_constant(Shl, bits, at);
            result = builder.binary(Or, result, bits);
        }
        at += run.len() as u32;
    }
    let bits = builder.resize(result, bits_for(ty), false);
    Some(masked(builder, ty, Mask::Bits(bits)))
}
